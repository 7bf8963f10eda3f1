//! A large document is read from the cache, and that never shows in a result.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::project::{Project, Upstream, assert_error, data, parameter, pets, replying};

const SOURCE: &str = "[sources.api]\nkind = 'openapi'\nspec = 'api.json'\n";

/// The pet shop, among enough other operations to be worth caching.
fn large(upstream: &Upstream) -> Value {
    let mut document = upstream.document(pets());
    for number in 0..200 {
        let description = format!("Shelf {number}. {}", "Rows of jars and tins. ".repeat(40));
        let reply = replying(json!({"$ref": "#/components/schemas/Shelf"}));
        document["paths"][format!("/shelves/{number}")] =
            json!({"get": {"description": description, "responses": reply}});
    }
    document["components"] = json!({"schemas": {"Shelf": {"properties": {"height": {"type": "number"}}}}});
    let shop = parameter("X-Shop", "header", json!({"type": "string"}));
    document["paths"]["/pets/{id}"]["get"]["parameters"].as_array_mut().unwrap().push(shop);
    document
}

fn entries(project: &Project) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project.path("cache/derived")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn results(project: &Project) -> [Value; 3] {
    [["search", "price of a pet"], ["plan", "name of pet 7"], ["show", "api.getPet"]]
        .map(|command| project.json(&command))
}

fn without_cache(project: &Project) -> [Value; 3] {
    let copy = Project::new(&project.read("schemarouter.toml")).with("cache", "a file, so that nothing can be kept");
    for name in ["api.json", "more.json", "overlay.json"].into_iter().filter(|name| project.path(name).exists()) {
        copy.write(name, project.read(name));
    }
    results(&copy)
}

#[tokio::test]
async fn a_warm_or_damaged_cache_gives_what_none_does() {
    let upstream = Upstream::with(json!({"name": "Rex", "price": "free"})).await;
    let project = Project::api(&large(&upstream), "");
    let plain = without_cache(&project);
    assert_eq!(results(&project), plain);

    let written =
        || entries(&project).iter().map(|entry| entry.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>();
    let first = written();
    assert_eq!((results(&project), first.len()), (plain.clone(), 2));
    assert_error(&project.call("api.getPet", json!({"id": 7})), "invalid_reply", &["price"]);
    assert_eq!((upstream.targets().await, written()), (vec!["/pets/7".to_owned()], first));

    let damages: [fn(&mut Vec<u8>); 3] = [|bytes| bytes.truncate(500), |bytes| bytes[900] ^= 1, Vec::clear];
    for damage in damages {
        for entry in entries(&project) {
            let mut bytes = std::fs::read(&entry).unwrap();
            damage(&mut bytes);
            std::fs::write(entry, bytes).unwrap();
        }
        assert_eq!(results(&project), plain);
    }
}

#[tokio::test]
async fn every_change_is_seen_at_once() {
    let upstream = Upstream::with(json!({})).await;
    let document = large(&upstream).to_string();
    let overlay =
        |summary| json!({"actions": [{"target": "$.paths['/pets'].post", "update": {"summary": summary}}]}).to_string();
    let project = Project::new(SOURCE).with("api.json", &document).with("overlay.json", overlay("The price of a pet"));
    project.write("more.json", json!({"type": "integer"}).to_string());
    let configured = |more: &str| ("schemarouter.toml", format!("{SOURCE}{more}"));
    let mut before = results(&project);
    for (file, content) in [
        ("api.json", document.replace("Get a pet", "Get a cat")),
        configured("headers = { X-Shop = 'north' }"),
        configured("base_url = 'http://127.0.0.1:9'"),
        configured("[routes.'api.addPet']\naliases = ['price']"),
        configured("overlays = ['overlay.json']"),
        ("overlay.json", overlay("Nothing")),
        ("api.json", document.replace(r#""price":{"type":"number"}"#, r#""price":{"$ref":"more.json"}"#)),
        ("more.json", json!({"type": "string"}).to_string()),
    ] {
        project.write(file, &content);
        let after = results(&project);
        assert_eq!(after, without_cache(&project), "{file}: {content:.200}");
        assert_ne!(after, std::mem::replace(&mut before, after.clone()), "{file}: {content:.200}");
    }
}

#[tokio::test]
async fn no_secret_is_cached() {
    let upstream = Upstream::with(json!({"name": "Rex"})).await;
    let mut document = large(&upstream);
    let project = Project::api(&document, "headers = { X-Api-Key = 'opensesame' }");
    assert_eq!(data(&project.call("api.getPet", json!({"id": 7}))), json!({"name": "Rex"}));
    document["paths"]["/pets"]["post"]["description"] = json!("Try the key opensesame.");
    project.write("api.json", document.to_string());
    project.json(&["search", "pets"]);

    assert_eq!(entries(&project).len(), 2);
    for entry in entries(&project) {
        assert!(!String::from_utf8_lossy(&std::fs::read(entry).unwrap()).contains("opensesam"));
    }
}
