//! Entity sets from CSDL in XML.

use std::collections::HashMap;

use roxmltree::Node;
use serde_json::{Map, Value, json};

use crate::Skipped;

/// How deep complex types and base types are followed.
const MAX_DEPTH: usize = 3;
const MAX_BASES: usize = 16;

pub(super) struct EntitySet {
    pub name: String,
    pub description: String,
    pub properties: Vec<Property>,
}

pub(super) struct Property {
    pub name: String,
    /// Its type's name, such as `Edm.Decimal`.
    pub declared: String,
    /// Whether it holds one primitive value, and so can be filtered on.
    pub is_plain: bool,
    pub schema: Value,
}

struct Model<'a> {
    /// Types by their qualified names, and by their aliases.
    types: HashMap<String, Node<'a, 'a>>,
    /// `Annotations` blocks by their target, without its namespace.
    external: HashMap<&'a str, Vec<Node<'a, 'a>>>,
}

fn children<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == tag)
}

/// Names are written into addresses, so each must be no more than a name.
fn name<'a>(node: Node<'a, 'a>) -> Option<&'a str> {
    node.attribute("Name").filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

pub(super) fn parse(xml: &str) -> Result<(Vec<EntitySet>, Vec<Skipped>), String> {
    let document = crate::http::xml::parse(xml)?;
    let root = document.root_element();
    if !root.attribute("Version").is_some_and(|version| version.starts_with('4')) {
        return Err("it is not the metadata of an OData v4 service; check `base_url`".to_owned());
    }
    let schemas: Vec<_> = children(root, "DataServices").flat_map(|services| children(services, "Schema")).collect();
    let mut model = Model { types: HashMap::new(), external: HashMap::new() };
    for (schema, member) in schemas.iter().flat_map(|schema| schema.children().map(move |member| (schema, member))) {
        let prefixes = ["Namespace", "Alias"].into_iter().filter_map(|key| schema.attribute(key));
        model.types.extend(
            prefixes
                .filter(|_| member.tag_name().name().starts_with(['E', 'C', 'T']))
                .filter_map(|prefix| Some((format!("{prefix}.{}", name(member)?), member))),
        );
        if let Some(target) = member.attribute("Target") {
            let owner = target.split('/').next().unwrap_or_default();
            model.external.entry(&target[owner.rfind('.').map_or(0, |dot| dot + 1)..]).or_default().push(member);
        }
    }
    let (mut sets, mut skipped) = (Vec::new(), Vec::new());
    for member in schemas
        .iter()
        .flat_map(|schema| children(*schema, "EntityContainer"))
        .flat_map(|container| container.children())
    {
        let Some(own_name) = name(member) else { continue };
        match member.attribute("EntityType").and_then(|entity| model.types.get(entity)) {
            Some(entity) => {
                let description =
                    model.annotation(member, "Description").or_else(|| model.annotation(*entity, "Description"));
                sets.push(EntitySet {
                    name: own_name.to_owned(),
                    description: description.unwrap_or_default().to_owned(),
                    properties: model.properties(*entity, 0),
                });
            }
            None => skipped.push(Skipped {
                endpoint: own_name.to_owned(),
                reason: format!(
                    "only entity sets of a declared type are read, and this is a {}",
                    member.tag_name().name()
                ),
            }),
        }
    }
    Ok((sets, skipped))
}

impl<'a> Model<'a> {
    /// The text of the annotation whose term ends with `term`, inside the node or in a block of its own.
    fn annotation(&self, node: Node<'a, 'a>, term: &str) -> Option<&'a str> {
        let owner = node.parent_element().and_then(name).map(|owner| format!("{owner}/")).unwrap_or_default();
        let blocks = self.external.get(&*format!("{owner}{}", name(node)?)).into_iter().flatten().copied();
        let mut all = std::iter::once(node).chain(blocks).flat_map(|holder| children(holder, "Annotation"));
        let found =
            all.find(|annotation| annotation.attribute("Term").and_then(|own| own.rsplit('.').next()) == Some(term))?;
        found.attribute("String").or_else(|| children(found, "String").next()?.text())
    }

    fn properties(&self, own: Node<'a, 'a>, depth: usize) -> Vec<Property> {
        let lineage: Vec<_> =
            std::iter::successors(Some(own), |own| self.types.get(own.attribute("BaseType")?).copied())
                .take(MAX_BASES)
                .collect();
        let keys: Vec<_> = lineage
            .iter()
            .flat_map(|own| children(*own, "Key"))
            .flat_map(|key| key.children())
            .filter_map(name)
            .collect();
        let property = |node: Node<'a, 'a>| {
            let written = node.attribute("Type")?;
            let item = written.strip_prefix("Collection(").and_then(|inner| inner.strip_suffix(')'));
            let defined = self.types.get(item.unwrap_or(written)).copied();
            let declared = defined
                .and_then(|defined| {
                    defined.attribute("UnderlyingType").filter(|_| defined.has_tag_name("TypeDefinition"))
                })
                .unwrap_or(item.unwrap_or(written));
            let mut schema = self.schema(declared, defined, depth);
            let is_plain = item.is_none() && schema["type"][0].as_str().is_some_and(|own| own != "object");
            if item.is_some() {
                schema = json!({"type": ["array", "null"], "items": schema});
            }
            let said = |term| self.annotation(node, term).or_else(|| self.annotation(defined?, term));
            let notes =
                [("x-unit", said("Unit").or_else(|| said("ISOCurrency"))), ("description", said("Description"))];
            notes
                .into_iter()
                .filter_map(|(keyword, text)| Some((keyword, text?)))
                .for_each(|(keyword, text)| schema[keyword] = text.into());
            if keys.contains(&name(node)?) {
                schema["x-identifier"] = true.into();
            }
            Some(Property { name: name(node)?.to_owned(), declared: declared.to_owned(), is_plain, schema })
        };
        lineage.iter().rev().flat_map(|own| children(*own, "Property")).filter_map(property).collect()
    }

    fn schema(&self, declared: &str, defined: Option<Node<'a, 'a>>, depth: usize) -> Value {
        let of = |json_type: &str| json!({"type": [json_type, "null"]});
        match (declared.trim_start_matches("Edm."), defined.map(|defined| (defined.tag_name().name(), defined))) {
            (_, Some(("ComplexType", complex))) if depth < MAX_DEPTH => {
                json!({"type": ["object", "null"], "properties": self.properties(complex, depth + 1).into_iter().map(|inner| (inner.name, inner.schema)).collect::<Map<_, _>>()})
            }
            (_, Some(("EnumType", _))) | ("String" | "Guid" | "TimeOfDay" | "Duration", _) => of("string"),
            ("Date", _) => json!({"type": ["string", "null"], "format": "date"}),
            ("DateTimeOffset", _) => json!({"type": ["string", "null"], "format": "date-time"}),
            ("Byte" | "SByte" | "Int16" | "Int32" | "Int64", _) => of("integer"),
            ("Decimal" | "Double" | "Single", _) => of("number"),
            ("Boolean", _) => of("boolean"),
            _ => json!({}),
        }
    }
}
