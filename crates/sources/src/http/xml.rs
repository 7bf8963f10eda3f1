//! XML as records. An element is an object of its children by local name, with `@name` for an
//! attribute and `#text` for its own text. A schema, if there is one, says what repeats and what is a number.

use roxmltree::{Document, Node};
use schemarouter_contract::{FieldPath, JsonType, Shape, exact};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 128;

/// Parses XML without a DTD. The parser recurses, so nesting is counted first.
pub(crate) fn parse(text: &str) -> Result<Document<'_>, String> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or_default()) {
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!tag.starts_with(['!', '?']) && !tag.ends_with('/'))
        };
        if depth > MAX_DEPTH {
            return Err(format!("it is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
    }
    Document::parse(text).map_err(|error| format!("it is not valid XML: {error}"))
}

/// The content of the root element.
pub(super) fn to_value(text: &str, shape: Option<Shape<'_>>) -> Result<Value, String> {
    let document = parse(text)?;
    let root = document.root_element();
    Ok(match shape.and_then(Shape::items) {
        Some(items) => root.children().filter(Node::is_element).map(|child| element(child, Some(items))).collect(),
        None => element(root, shape),
    })
}

fn element(node: Node<'_, '_>, shape: Option<Shape<'_>>) -> Value {
    let text: String = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
    let declared = shape.and_then(Shape::json_type);
    let is_leaf = node.attributes().len() == 0 && !node.children().any(|child| child.is_element());
    if declared.map_or(is_leaf, |declared| declared != JsonType::Object) {
        return scalar(text.trim(), declared);
    }
    let property = |name: &str| shape.and_then(|shape| shape.at(&FieldPath::property(name)));
    let mut object = Map::new();
    for attribute in node.attributes() {
        let name = Some(attribute.name().to_owned())
            .filter(|name| property(name).is_some())
            .unwrap_or_else(|| format!("@{}", attribute.name()));
        object.insert(name.clone(), scalar(attribute.value(), property(&name).and_then(Shape::json_type)));
    }
    for (name, _) in
        shape.map(Shape::properties).unwrap_or_default().into_iter().filter(|(_, inner)| inner.items().is_some())
    {
        object.insert(name.to_owned(), Value::Array(Vec::new()));
    }
    for child in node.children().filter(Node::is_element) {
        let name = child.tag_name().name();
        let declared = property(name);
        let is_wrapper = declared.and_then(|declared| declared.get("xml")?.get("wrapped")) == Some(&Value::Bool(true));
        let members: Vec<_> =
            if is_wrapper { child.children().filter(Node::is_element).collect() } else { vec![child] };
        for value in members.into_iter().map(|member| element(member, declared.map(Shape::element))) {
            match object.get_mut(name) {
                Some(Value::Array(earlier)) => earlier.push(value),
                Some(earlier) => *earlier = Value::Array(vec![earlier.take(), value]),
                None => drop(object.insert(name.to_owned(), value)),
            }
        }
    }
    object.extend(Some(text.trim()).filter(|text| !text.is_empty()).map(|text| ("#text".to_owned(), text.into())));
    object.into()
}

fn scalar(text: &str, declared: Option<JsonType>) -> Value {
    let typed = match declared {
        Some(JsonType::Integer | JsonType::Number) => exact::number(text).map(Value::Number),
        Some(JsonType::Boolean) => text.parse().ok().map(Value::Bool),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}
