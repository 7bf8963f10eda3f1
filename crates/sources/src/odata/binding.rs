//! A call as `$select` and `$filter`, page by page.

use async_trait::async_trait;
use schemarouter_contract::{Comparison, exact};
use schemarouter_runtime::{Authorized, Binding, CallError, Reply};
use serde_json::{Value, json};
use url::Url;

use super::metadata::{EntitySet, Property};
use crate::http::{Http, Request, add_raw_query, escape, on_own_origin, with_path};

pub(super) struct ODataBinding {
    pub http: Http,
    pub root: Url,
    pub sets: Vec<EntitySet>,
    pub max_records: usize,
}

#[async_trait]
impl Binding for ODataBinding {
    async fn call(&self, call: Authorized<'_>) -> Result<Reply, CallError> {
        let set = self
            .sets
            .iter()
            .find(|set| set.name == call.contract().id.endpoint())
            .ok_or_else(|| CallError::Unsendable("there is no such entity set".to_owned()))?;
        let mut url = with_path(&self.root, &set.name);
        let options = [
            ("$select", call.selection().unwrap_or_default().join(",")),
            ("$filter", filter(&call, set).map_err(CallError::Unsendable)?),
        ];
        options
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .for_each(|(name, value)| add_raw_query(&mut url, &format!("{name}={}", escape(value))));
        add_raw_query(&mut url, &format!("$top={}", self.max_records.saturating_add(1)));

        let (mut whole, mut rows, mut seen) = (Reply::new(Value::Null), Vec::new(), Vec::new());
        loop {
            let response = self
                .http
                .send(Request::get(url.clone(), "application/json"), call.max_bytes().saturating_sub(whole.bytes))
                .await;
            let mut page = response.map_err(|error| error.counting_all_of(&call))?.json()?;
            let Some(Value::Array(more)) = page.body.get_mut("value").map(Value::take) else {
                return Err(CallError::Invalid("it has no `value` list".to_owned()));
            };
            whole.bytes += page.bytes;
            whole.numbers_as_text.append(&mut page.numbers_as_text);
            rows.extend(more.into_iter().map(|row| tidy(row, set, &mut whole.numbers_as_text)));
            let link = ["@odata.nextLink", "@nextLink"].iter().find_map(|key| page.body[key].as_str());
            let next = link.and_then(|link| on_own_origin(&url, link));
            seen.push(url);
            match next.filter(|next| rows.len() <= self.max_records && !seen.contains(next)) {
                Some(next) => url = next,
                None => {
                    whole.truncated = link.is_some() || rows.len() > self.max_records;
                    break;
                }
            }
            call.pace().await?;
        }
        rows.truncate(self.max_records);
        whole.warnings.extend(whole.numbers_as_text.first().map(|first| {
            format!("numbers such as {first:.60} do not fit a JSON number exactly, so they are given as text")
        }));
        Ok(Reply { body: json!({"value": Value::Array(rows)}), ..whole })
    }
}

/// Drops OData's own annotations, and reads the numbers that a service may send as text.
fn tidy(mut row: Value, set: &EntitySet, numbers_as_text: &mut Vec<String>) -> Value {
    row.as_object_mut().into_iter().for_each(|properties| properties.retain(|name, _| !name.contains('@')));
    for property in set.properties.iter().filter(|property| {
        matches!(property.declared.as_str(), "Edm.Decimal" | "Edm.Int64" | "Edm.Double" | "Edm.Single")
    }) {
        if let Some((text, value)) =
            row.get_mut(&property.name).and_then(|value| Some((value.as_str()?.to_owned(), value)))
        {
            match exact::number(&text) {
                Some(number) => *value = number.into(),
                None => numbers_as_text.extend(text.parse::<f64>().is_ok().then_some(text)),
            }
        }
    }
    row
}

fn filter(call: &Authorized<'_>, set: &EntitySet) -> Result<String, String> {
    let arguments =
        call.arguments().iter().map(|(name, value)| (name.as_str(), Comparison::Equal, std::slice::from_ref(value)));
    let conditions = call
        .conditions()
        .iter()
        .map(|condition| (condition.field.as_property().unwrap_or_default(), condition.op, condition.values()));
    let test = |(name, op, values): (&str, Comparison, &[Value])| {
        let property = set
            .properties
            .iter()
            .find(|property| property.name == name)
            .ok_or_else(|| format!("there is no property `{name}`"))?;
        let operator = match op {
            Comparison::Equal | Comparison::In | Comparison::Word => "eq",
            Comparison::NotEqual => "ne",
            Comparison::Less => "lt",
            Comparison::AtMost => "le",
            Comparison::Greater => "gt",
            Comparison::AtLeast => "ge",
        };
        // Unless its spelling is declared, a value is looked for in each way that it may be written.
        let concept = call
            .contract()
            .input_through(name)
            .filter(|input| input.spelling.is_none() && operator == "eq")
            .map(|input| &input.concept);
        let variants = |value: &Value| {
            concept.zip(value.as_str()).map_or_else(
                || vec![value.clone()],
                |(concept, text)| concept.variants(text).into_iter().map(Value::String).collect(),
            )
        };
        let each = values
            .iter()
            .flat_map(variants)
            .map(|value| Ok(format!("{name} {operator} {}", literal(&value, property)?)))
            .collect::<Result<Vec<_>, String>>()?;
        Ok(if let [one] = each.as_slice() { one.clone() } else { format!("({})", each.join(" or ")) })
    };
    Ok(arguments.chain(conditions).map(test).collect::<Result<Vec<_>, String>>()?.join(" and "))
}

fn literal(value: &Value, property: &Property) -> Result<String, String> {
    // A decimal may have no exponent, and Rust prints none.
    if let Some(float) = value.as_f64().filter(|_| value.is_f64()) {
        return Ok(float.to_string());
    }
    let Value::String(text) = value else { return Ok(value.to_string()) };
    let quoted = format!("'{}'", text.replace('\'', "''"));
    match property.declared.strip_prefix("Edm.") {
        Some("String") => Ok(quoted),
        Some("Duration") => Ok(format!("duration{quoted}")),
        // These go without quotes, so they may hold nothing that could end them.
        Some(own) if text.is_empty() || !text.chars().all(|c| c.is_ascii_hexdigit() || "-:.+TZ".contains(c)) => {
            Err(format!("`{}` is not a valid {own}", property.name))
        }
        Some(_) => Ok(text.clone()),
        None => Ok(format!("{}{quoted}", property.declared)),
    }
}
