//! Cutting a value into pages that each stay valid JSON of the same shape.

use serde_json::{Map, Value};

/// The least room that is worth cutting to. Deep nesting can leave less, and then a page is a little over.
const LEAST_ROOM: usize = 64;

/// The length of a value as JSON, in bytes, which is never less than in characters.
pub(crate) fn size(value: &Value) -> usize {
    struct Count(usize);
    impl std::io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(0, |()| count.0)
}

/// `value` in pages of at most `room`: lists are cut between records, and only a record or a text
/// that is too long by itself is cut inside.
pub(crate) fn split(value: Value, room: usize) -> Vec<Value> {
    let room = room.max(LEAST_ROOM);
    match value {
        whole if size(&whole) <= room => vec![whole],
        Value::String(text) => split_text(&text, room),
        Value::Array(items) => pack(items.into_iter().map(|item| (String::new(), item)), room)
            .map(|page| page.into_iter().map(|(_, item)| item).collect())
            .collect(),
        Value::Object(properties) => split_object(properties, room),
        other => vec![other],
    }
}

fn split_object(mut properties: Map<String, Value>, room: usize) -> Vec<Value> {
    let largest =
        properties.iter().max_by_key(|(_, inner)| size(inner)).map(|(name, _)| name.clone()).unwrap_or_default();
    let bulk = properties.get_mut(&largest).map(Value::take).unwrap_or_default();
    let envelope = size(&properties.clone().into());
    if envelope > room / 2 {
        properties.insert(largest, bulk);
        return pack(properties.into_iter(), room).map(Value::from_iter).collect();
    }
    // What stands beside the list, such as its total, comes on the first page.
    let mut rest = Some(properties);
    let page = |piece| {
        let mut page = rest.take().unwrap_or_default();
        page.insert(largest.clone(), piece);
        Value::Object(page)
    };
    split(bulk, room - envelope).into_iter().map(page).collect()
}

fn pack(entries: impl Iterator<Item = (String, Value)>, room: usize) -> impl Iterator<Item = Vec<(String, Value)>> {
    let (mut pages, mut used) = (Vec::<Vec<_>>::new(), room);
    for (name, value) in entries {
        let frame = name.len() + 6;
        let pieces = split(value, room.saturating_sub(frame));
        let is_cut = pieces.len() > 1;
        for piece in pieces {
            let needed = size(&piece) + frame;
            match pages.last_mut().filter(|_| !is_cut && used + needed <= room) {
                Some(page) => page.push((name.clone(), piece)),
                None => {
                    pages.push(vec![(name.clone(), piece)]);
                    used = 0;
                }
            }
            used += needed;
        }
    }
    pages.into_iter()
}

fn split_text(text: &str, room: usize) -> Vec<Value> {
    let (mut pages, mut start, mut used) = (Vec::new(), 0, 2);
    for (at, c) in text.char_indices() {
        let needed = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\u{1f}' => 6,
            _ => c.len_utf8(),
        };
        if used + needed > room {
            pages.push(text[start..at].into());
            (start, used) = (at, 2);
        }
        used += needed;
    }
    pages.push(text[start..].into());
    pages
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_list_is_cut_between_records_and_loses_none() {
        let records: Vec<_> = (0..200).map(|id| json!({"id": id, "note": "x".repeat(id % 40)})).collect();
        let pages = split(json!({"total": 200, "items": records}), 500);
        assert!(pages.iter().all(|page| size(page) <= 500) && pages[0]["total"] == 200);
        assert_eq!(
            pages.iter().flat_map(|page| page["items"].as_array().unwrap().clone()).collect::<Vec<_>>(),
            records
        );
    }

    #[test]
    fn one_long_text_is_cut_by_characters() {
        let text = "é\"\n天\u{1}".repeat(300);
        let pages = split(json!([{"body": text}]), 200);
        assert!(pages.iter().all(|page| size(page) <= 200));
        assert_eq!(pages.iter().map(|page| page[0]["body"].as_str().unwrap()).collect::<String>(), text);
    }
}
