//! The planned fields as a selection set.

use std::collections::HashMap;

use schemarouter_contract::FieldPath;
use serde_json::Value;

use super::types::{Field, TYPENAME, Type, Types};

/// With no fields planned, only these wrappers are looked into: types refer to each other in cycles.
const WRAPPERS: [&str; 6] = ["edges", "node", "nodes", "items", "results", "data"];
const MAX_DEPTH: usize = 16;
/// Beyond this, as with Relay's `Node`, a member's fields are selected only if they are planned.
const MAX_WHOLE_MEMBERS: usize = 16;

pub(super) struct Selector<'a> {
    types: &'a Types,
    hidden: &'a [FieldPath],
    /// The name of the field behind each alias.
    aliases: HashMap<String, &'a str>,
}

/// What is wanted of one value.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    at: &'a FieldPath,
    /// The planned paths, from there.
    paths: &'a [&'a [String]],
    /// Whether all its plain values are wanted too.
    is_whole: bool,
}

impl<'a> Selector<'a> {
    pub fn new(types: &'a Types, hidden: &'a [FieldPath]) -> Self {
        Self { types, hidden, aliases: HashMap::new() }
    }

    /// The selection set of `field`, whose value is at `at`. No paths, or one that ends there, means its plain values.
    pub fn set(&mut self, field: &Field, paths: &[&[String]], at: &FieldPath) -> String {
        let Some(own) = self.types.get(&field.kind).filter(|own| own.is_composite()) else { return String::new() };
        let wanted = Wanted { at, paths, is_whole: paths.is_empty() || paths.iter().any(|path| path.is_empty()) };
        let mut selected: Vec<_> = own.plain_fields().filter_map(|field| self.field(field, wanted)).collect();
        let members = own.members();
        if !members.is_empty() || selected.is_empty() {
            selected.insert(0, TYPENAME.to_owned());
        }
        let wanted = Wanted { is_whole: wanted.is_whole && members.len() <= MAX_WHOLE_MEMBERS, ..wanted };
        let types = self.types;
        let members = members.into_iter().filter_map(|name| types.by_name.get(name));
        selected.extend(members.filter_map(|member| self.fragment(member, own, wanted)));
        format!(" {{ {} }}", selected.join(" "))
    }

    fn field(&mut self, field: &Field, Wanted { at, paths, is_whole }: Wanted<'_>) -> Option<String> {
        let path = at.join(&FieldPath::property(&field.name));
        let within: Vec<_> =
            paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(&field.name))).collect();
        let is_wrapper = WRAPPERS.contains(&field.name.as_str()) && !at.steps().contains(&field.name);
        let is_plain = is_wrapper || !self.types.get(&field.kind).is_some_and(Type::is_composite);
        let is_wanted = !within.is_empty() || (is_whole && is_plain);
        (is_wanted && at.steps().len() < MAX_DEPTH && !self.hidden.contains(&path))
            .then(|| format!("{}{}", field.name, self.set(field, &within, &path)))
    }

    /// What a member of a union or an interface adds. Two members may have one name with different types,
    /// which GraphQL refuses unless they are aliased apart.
    fn fragment(&mut self, member: &'a Type, of: &Type, wanted: Wanted<'_>) -> Option<String> {
        let mut selected = Vec::new();
        for field in member.plain_fields().filter(|field| of.plain_fields().all(|shared| shared.name != field.name)) {
            if let Some(selection) = self.field(field, wanted) {
                let alias = format!("{}__{}", member.name, field.name);
                selected.push(format!("{alias}: {selection}"));
                self.aliases.insert(alias, &field.name);
            }
        }
        (!selected.is_empty()).then(|| format!("... on {} {{ {} }}", member.name, selected.join(" ")))
    }

    /// Gives each aliased field of a reply its own name again.
    pub fn restore(&self, value: &mut Value) {
        match value {
            _ if self.aliases.is_empty() => {}
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|inner| self.restore(inner));
                let own_name = |name: String| self.aliases.get(&name).map_or(name, |own| (*own).to_owned());
                *fields = std::mem::take(fields).into_iter().map(|(name, inner)| (own_name(name), inner)).collect();
            }
            _ => {}
        }
    }
}
