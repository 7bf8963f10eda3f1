//! A fallback changes the route, never the meaning.

use std::time::Duration;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::project::{Project, Upstream, assert_error, data, ok, repository};

const QUESTION: &str = "status and weight of order SO-1042";

/// `examples/orders`, with its API at `upstream` and `edit` applied to its configuration.
fn orders(upstream: &Upstream, edit: impl Fn(String) -> String) -> Project {
    let read = |name: &str| std::fs::read_to_string(repository().join("examples/orders").join(name)).unwrap();
    let project = Project::new(&edit(read("schemarouter.toml"))).with(".env", format!("SHOP_URL={}", upstream.url()));
    project.with("shop.yaml", read("shop.yaml")).with("warehouse.sql", read("warehouse.sql"))
}

fn order() -> Value {
    serde_json::from_str(
        &std::fs::read_to_string(repository().join("examples/orders/api/orders/SO-1042.json")).unwrap(),
    )
    .unwrap()
}

fn outcomes(result: &Value) -> Vec<String> {
    result["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|attempt| format!("{} {}", attempt["route"].as_str().unwrap(), attempt["outcome"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
async fn unavailability_moves_the_answer_to_an_equivalent_route() {
    let upstream = Upstream::with(order()).await;
    let project = orders(&upstream, |config| config.replace("\"2s\"", "\"500ms\""));
    let expected = json!([{"order_id": "SO-1042", "status": "shipped", "weight": 2.26796185}]);
    assert_eq!(data(&project.ask(QUESTION)), expected);
    for fault in [429, 502, 503, 504]
        .map(ResponseTemplate::new)
        .into_iter()
        .chain([ok(order()).set_delay(Duration::from_secs(20))])
    {
        upstream.first(1, fault).await;
        let answer = project.ask(QUESTION);
        assert_eq!(data(&answer), expected);
        assert_eq!(outcomes(&answer["results"][0]), ["shop.getOrder unavailable", "warehouse.orders ok"]);
    }
}

#[tokio::test]
async fn an_error_an_invalid_reply_or_a_refusal_does_not() {
    let upstream = Upstream::with(json!({"number": 7})).await;
    let project = orders(&upstream, |config| config);
    assert_error(&project.ask(QUESTION), "invalid_reply", &[]);
    upstream.first(1, ResponseTemplate::new(404)).await;
    assert_error(&project.ask(QUESTION), "upstream", &["404"]);
    upstream.first(1, ResponseTemplate::new(503)).await;
    assert_error(&project.json(&["ask", QUESTION, "--fallback", "disabled"]), "unavailable", &["503"]);
    assert_error(
        &orders(&upstream, |config| config + "[[policy.rules]]\nroutes = 'shop.*'\ndecision = 'deny'").ask(QUESTION),
        "policy",
        &[],
    );
}

#[tokio::test]
async fn a_route_that_cools_down_is_skipped_and_the_meaning_stays() {
    let upstream = Upstream::answering(ResponseTemplate::new(503)).await;
    let qualified = |config: String| {
        config
            .replace("\"parcel.weight\"", "\"parcel.weight\", qualifiers = { basis = 'gross' }")
            .replace("unit = \"g\"", "unit = \"g\", qualifiers = { basis = 'net' }")
    };
    let project = orders(&upstream, qualified);
    let answers =
        project.batch("ask", &["weight of SO-1042", "weight of SO-1042", "status of SO-1042", "net weight of SO-1042"]);
    assert_eq!(
        answers.iter().map(|answer| answer["status"].clone()).collect::<Vec<_>>(),
        ["failed", "failed", "ok", "ok"]
    );
    assert_eq!(upstream.requests().await.len(), 1);
    let rejected = &project.json(&["plan", "weight of SO-1042", "--explain"])["explanation"]["rejected"][0];
    assert_eq!(*rejected, json!({"route": "warehouse.orders", "reason": "has basis = net, not gross"}));
}

#[tokio::test]
async fn a_source_that_is_down_at_start_keeps_its_meaning() {
    let upstream = Upstream::answering(ResponseTemplate::new(503)).await;
    let fetched = |config: String| {
        config
            .replace("\"shop.yaml\"", "\"${SHOP_URL}/shop.yaml\"")
            .replace("\"parcel.weight\"", "\"parcel.weight\", unit = 'lb', qualifiers = { basis = 'gross' }")
    };
    let project = orders(&upstream, fetched);
    for has_been_up in [false, true] {
        if has_been_up {
            upstream.first(1, ResponseTemplate::new(200).set_body_string(project.read("shop.yaml"))).await;
            assert_eq!(project.json(&["inspect"])["sources"][0]["health"], "healthy");
        }
        assert_error(&project.ask("weight of SO-1042"), "unavailable", &["shop"]);
        assert_eq!(
            outcomes(&project.ask("status of SO-1042")["results"][0]),
            ["shop.getOrder unavailable", "warehouse.orders ok"]
        );
        let source = &project.json(&["inspect"])["sources"][0];
        assert_eq!((&source["health"], &source["routes"]), (&json!("unavailable"), &json!(u8::from(has_been_up))));
    }
}

#[tokio::test]
async fn retries_and_fallbacks_count_against_the_budget() {
    let upstream = Upstream::with(order()).await;
    let retrying = |budget: &'static str| {
        orders(&upstream, move |config| {
            config.replace("priority = 10", "priority = 10\nretries = 2\nbackoff = '1ms'") + budget
        })
    };
    upstream.first(2, ResponseTemplate::new(503)).await;
    assert_eq!(
        outcomes(&retrying("").ask(QUESTION)["results"][0]),
        ["shop.getOrder unavailable", "shop.getOrder unavailable", "shop.getOrder ok"]
    );
    for (budget, faults) in [("[budget]\nattempts = 2", 2), ("[budget]\ncalls = 1", 3)] {
        upstream.first(faults, ResponseTemplate::new(503)).await;
        let answer = retrying(budget).ask(QUESTION);
        assert_error(&answer, "budget", &[]);
        assert_eq!(answer["status"], "failed");
    }
    assert_eq!(upstream.requests().await.len(), 8);
}

#[tokio::test]
async fn a_saved_plan_falls_back_only_to_what_can_be_derived_again() {
    let upstream = Upstream::answering(ResponseTemplate::new(503)).await;
    let project = orders(&upstream, |config| config);
    let mut plan = project.json(&["plan", QUESTION]);
    plan["calls"][0]["fallbacks"][0]["fields"][2]["source_unit"] = json!("kg");
    project.write("plan.json", plan.to_string());
    assert_eq!(data(&project.json(&["run", "plan.json"]))[0]["weight"], 2.26796185);
    plan["calls"][0]["fallbacks"][0]["arguments"] = json!({});
    project.write("plan.json", plan.to_string());
    assert_error(&project.json(&["run", "plan.json"]), "drift", &["warehouse.orders"]);
}
