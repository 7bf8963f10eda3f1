//! A call of a route that the caller names.

use schemarouter_contract::{
    Arguments, Comparison, Condition, Contract, Effect, FieldPath, Problem, ProblemKind, Units, exact, text,
};
use serde::Deserialize;
use serde_json::Value;

use crate::question::{Token, split_tokens};
use crate::{Plan, PlannedCall, PlannedField, Planner, argument};

/// A route, its arguments, and what to keep of its reply.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// `SOURCE.ENDPOINT`, or `SOURCE.METHOD /path`.
    pub route: String,
    /// By parameter name, in the types that their schemas give.
    #[serde(default)]
    pub arguments: Arguments,
    /// Dotted paths, from the reply's root or from its records. With none, all of it is kept.
    #[serde(default)]
    pub fields: Vec<String>,
    /// Conditions joined by `and`, such as `gap > 1 and method = 'optical'`. A number may have a unit.
    #[serde(default, rename = "where")]
    pub conditions: Option<String>,
    /// Refuses the call unless the route is a read, whatever policy would allow.
    #[serde(skip)]
    pub only_reads: bool,
}

impl Call {
    /// A call of `route` with no arguments.
    pub fn new(route: impl Into<String>) -> Self {
        Self { route: route.into(), ..Self::default() }
    }

    /// Gives one argument.
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.arguments.insert(name.into(), value.into());
        self
    }

    /// Keeps one field.
    pub fn field(mut self, path: impl Into<String>) -> Self {
        self.fields.push(path.into());
        self
    }
}

impl Planner {
    /// The plan of one call, of any effect. It still has to pass the gate.
    pub fn direct(&self, call: Call) -> Result<Plan, Problem> {
        let snapshot = self.snapshot();
        let (contract, units) = (snapshot.contract(snapshot.find(&call.route)?), &snapshot.vocabulary().units);
        if call.only_reads && contract.effect != Effect::Read {
            return Err(ProblemKind::Policy.because(format!(
                "`{}` is not a read: its effect is {}; use `write` for it, if that is offered",
                contract.id, contract.effect
            )));
        }
        let mut planned = PlannedCall::new(contract, call.arguments);
        let named = call.fields.iter().filter(|written| !written.trim().is_empty());
        planned.fields = named.map(|written| PlannedField::at(contract, from_root(contract, written), units)).collect();
        if let Some(written) = call.conditions.filter(|written| !written.trim().is_empty()) {
            crate::check_length(&written)?;
            for clause in split_tokens(&written).split(|token| token.folded == "and") {
                add_condition(&mut planned, contract, &written, clause, units)?;
            }
        }
        Ok(Plan::of(vec![planned]))
    }
}

fn from_root(contract: &Contract, written: &str) -> FieldPath {
    let path = FieldPath::parse(written);
    let mapped = || contract.fields.iter().find(|field| field.name == written).map(|field| &field.path);
    let in_records = Some(&path).filter(|path| contract.in_record(path).is_some()).or_else(mapped);
    let is_at_root = contract.output().is_some_and(|output| output.at(&path).is_some());
    in_records.filter(|_| !is_at_root).map_or_else(|| path.clone(), |inner| contract.records.join(inner))
}

fn add_condition(
    call: &mut PlannedCall,
    contract: &Contract,
    written: &str,
    clause: &[Token<'_>],
    units: &Units,
) -> Result<(), Problem> {
    let malformed = || {
        ProblemKind::Usage.because(format!(
            "cannot read the condition `{}`; write `FIELD > 1` or `FIELD = 'text'`, with `and` between several",
            text::clip(written, 200)
        ))
    };
    let [name, op, first, rest @ ..] = clause else { return Err(malformed()) };
    let op = match op.text {
        "=" | "==" => Comparison::Equal,
        "!=" | "≠" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" | "≤" => Comparison::AtMost,
        ">" => Comparison::Greater,
        ">=" | "≥" => Comparison::AtLeast,
        _ => return Err(malformed()),
    };
    let mapped = contract.fields.iter().find(|field| field.path.to_string() == name.text).or_else(|| {
        contract.fields.iter().find(|field| field.name == name.text && contract.parameter(name.text).is_none())
    });
    let field = mapped.map_or_else(|| FieldPath::property(name.text), |field| field.path.clone());
    let literal = &written[first.span.start..rest.last().unwrap_or(first).span.end];
    let shape = contract.in_record(&field);
    let value = match units.quantity(literal).filter(|_| !first.quoted && exact::number(literal).is_none()) {
        Some(quantity) => {
            let own = PlannedField::at(contract, contract.records.join(&field), units).source_unit;
            let converted = own.and_then(|own| quantity.value_in(&own));
            converted
                .ok_or_else(|| {
                    ProblemKind::Arguments.because(format!(
                        "`{}` has no unit that `{}` converts to; give a plain number",
                        name.text, quantity.unit
                    ))
                })?
                .into()
        }
        None if !rest.is_empty() || first.is_mark() => return Err(malformed()),
        None if first.quoted => literal.into(),
        None => {
            let by_schema = shape
                .filter(|shape| !shape.element().types().is_empty() && mapped.is_none_or(|field| field.unit.is_none()));
            let typed = by_schema.map_or_else(
                || exact::number(literal).map(Value::Number),
                |shape| argument::typed(&literal.into(), shape.element()),
            );
            typed.unwrap_or_else(|| literal.into())
        }
    };
    let condition = Condition { field, op, value };
    match mapped
        .filter(|field| !contract.filters_on(&field.path))
        .and_then(|field| argument::for_range(contract, &field.concept, &condition))
    {
        Some(arguments) => {
            call.arguments.extend(arguments);
            call.filters.push(condition);
        }
        None => call.conditions.push(condition),
    }
    Ok(())
}
