use std::time::Duration;

use schemarouter_models::{ChatEndpoint, Encoder, Endpoint, ModelError, RemoteEncoder};
use serde_json::{Value, json};
use wiremock::matchers::{any, body_json, header, method, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

const KEY: &str = "sk-very/secret";

fn endpoint(base_url: &str) -> Endpoint {
    let (base_url, timeout) = (base_url.parse().unwrap(), Duration::from_secs(60));
    Endpoint { base_url, model: "mini".into(), api_key: Some(KEY.into()), timeout }
}

fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

async fn answering(response: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(response).mount(&server).await;
    server
}

/// Makes, uses and drops the encoder inside the test's runtime, none of which may panic.
async fn encoding_error(response: ResponseTemplate) -> ModelError {
    let server = answering(response).await;
    RemoteEncoder::new(endpoint(&server.uri())).unwrap().encode(&["a", "b"]).unwrap_err()
}

fn cause(error: ModelError) -> String {
    match error {
        ModelError::BadReply { cause, .. } => cause,
        other => panic!("not a bad reply: {other}"),
    }
}

#[tokio::test]
async fn vectors_come_in_batches_in_order_and_of_unit_length() {
    let server = MockServer::start().await;
    let backwards = |request: &Request| {
        let body: Value = request.body_json().unwrap();
        assert_eq!(body["model"], "mini");
        let data =
            body["input"].as_array().unwrap().iter().enumerate().rev().map(
                |(index, text)| json!({ "index": index, "embedding": if text == "up" { [3, 4] } else { [-2, 0] } }),
            );
        ok(json!({ "data": data.collect::<Vec<_>>() }))
    };
    let expected = Mock::given(method("POST")).and(path("/v1/embeddings"));
    expected
        .and(header("authorization", format!("Bearer {KEY}")))
        .respond_with(backwards)
        .expect(2)
        .mount(&server)
        .await;

    let encoder = RemoteEncoder::new(endpoint(&format!("{}/v1/", server.uri()))).unwrap();
    assert!(encoder.encode(&[]).unwrap().is_empty());
    let vectors = tokio::task::spawn_blocking(move || encoder.encode(&["up", "left"].repeat(20))).await.unwrap();
    assert_eq!(vectors.unwrap(), [[0.6, 0.8], [-1.0, 0.0]].repeat(20));
}

#[tokio::test]
async fn unsound_vectors_are_refused() {
    let first = json!({ "index": 0, "embedding": [1, 0] });
    for (second, expected) in [
        (json!({ "index": 0, "embedding": [1, 0] }), "index 0 is repeated or out of range"),
        (json!({ "index": 2, "embedding": [1, 0] }), "index 2 is repeated or out of range"),
        (json!({ "embedding": [1, 0, 0] }), "its vectors differ in length"),
        (json!({ "embedding": [] }), "vector 1 is empty, zero or not finite"),
        (json!({ "embedding": [0, 0] }), "vector 1 is empty, zero or not finite"),
        (json!({ "embedding": [1e300, 0] }), "number out of range"),
        (json!({ "embedding": [null, 0] }), "invalid type: null"),
    ] {
        let cause = cause(encoding_error(ok(json!({ "data": [first, second] }))).await);
        assert!(cause.starts_with(expected), "{cause}");
    }
    assert_eq!(cause(encoding_error(ok(json!({ "data": [first] }))).await), "it has 1 vectors for 2 texts");
}

#[tokio::test]
async fn errors_are_short_and_never_show_the_key() {
    let refusal = |body: String| ResponseTemplate::new(401).set_body_string(body);
    let message = encoding_error(refusal(format!("bad key\n{KEY}"))).await.to_string();
    assert!(message.ends_with("/embeddings` answered 401 `bad key [redacted]`; check the api key"), "{message}");

    let across_the_cut = refusal(format!("{}{KEY}{}", "é".repeat(292), "x".repeat(100_000)));
    for response in [across_the_cut, refusal(KEY.replace('/', "\\/")), ok(json!({ "data": KEY }))] {
        let error = encoding_error(response).await;
        assert!(!format!("{error} {error:?}").contains("sk-"), "{error}");
        assert!(error.to_string().chars().count() < 500);
    }
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let elsewhere = answering(ok(json!({}))).await;
    let error = encoding_error(ResponseTemplate::new(307).insert_header("location", elsewhere.uri())).await;
    assert!(matches!(error, ModelError::Refused { status: 307, .. }), "{error}");
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let server = answering(ok(json!({})).set_delay(Duration::from_secs(600))).await;
    let encoder =
        RemoteEncoder::new(Endpoint { timeout: Duration::from_millis(50), ..endpoint(&server.uri()) }).unwrap();
    assert!(matches!(encoder.encode(&["a"]), Err(ModelError::TimedOut { .. })));
}

#[test]
fn identity_follows_the_model_and_address_and_shows_no_secret() {
    let identity = |endpoint| RemoteEncoder::new(endpoint).unwrap().identity().to_owned();
    let plain = endpoint("http://models.test/v1");
    assert_eq!(identity(plain.clone()), "mini at http://models.test/v1/embeddings");
    assert_eq!(identity(Endpoint { api_key: None, ..plain.clone() }), identity(plain.clone()));

    let with_secrets = endpoint("http://user:secret@models.test/v1?key=secret");
    assert_ne!(identity(with_secrets.clone()), identity(plain));
    assert!(!format!("{with_secrets:?} {}", identity(with_secrets.clone())).contains("secret"));
}

#[test]
fn unusable_settings_are_refused_at_once() {
    let error = ChatEndpoint::new(endpoint("localhost:8080")).unwrap_err();
    assert_eq!(error.to_string(), "cannot use `base_url`; give an http or https address");
    let error =
        ChatEndpoint::new(Endpoint { api_key: Some("a\nb".into()), ..endpoint("http://models.test") }).unwrap_err();
    assert_eq!(error.to_string(), "cannot use `api_key`; remove its control characters");
}

#[tokio::test]
async fn a_chat_answer_is_asked_for_by_schema_and_parsed() {
    let (server, schema) = (MockServer::start().await, json!({ "type": "object" }));
    let request = json!({
        "model": "mini",
        "messages": [{ "role": "system", "content": "pick" }, { "role": "user", "content": "weather" }],
        "temperature": 0,
        "max_tokens": 512,
        "response_format": {
            "type": "json_schema",
            "json_schema": { "name": "answer", "strict": true, "schema": schema },
        },
    });
    let reply = ok(json!({ "choices": [{ "message": { "content": r#"{"route": 2}"# } }] }));
    Mock::given(path("/v1/chat/completions")).and(body_json(request)).respond_with(reply).mount(&server).await;

    let chat = ChatEndpoint::new(endpoint(&format!("{}/v1", server.uri()))).unwrap();
    let answer = tokio::spawn(async move { chat.complete_json("pick", "weather", &schema).await }).await.unwrap();
    assert_eq!(answer.unwrap(), json!({ "route": 2 }));
}

#[tokio::test]
async fn unsound_chat_answers_are_refused() {
    for (choices, expected) in [
        (json!([]), "it has no choices"),
        (json!([{ "message": { "content": null } }]), "its message has no content"),
        (json!([{ "message": { "content": "Sure!" } }]), "the answer is not json (expected value at line 1 column 1)"),
        (json!([{ "message": { "content": "{" }, "finish_reason": "length" }]), "the answer was cut off at 512 tokens"),
        (json!([{ "message": { "content": "1".repeat(2 << 20) } }]), "it is larger than 1048576 bytes"),
    ] {
        let server = answering(ok(json!({ "choices": choices }))).await;
        let chat = ChatEndpoint::new(endpoint(&server.uri())).unwrap();
        assert_eq!(cause(chat.complete_json("", "", &json!({})).await.unwrap_err()), expected);
    }
}
