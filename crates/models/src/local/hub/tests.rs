use std::cell::Cell;
use std::fs;

use serde_json::json;
use tempfile::TempDir;
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;

const FIRST: &str = "1111111111111111111111111111111111111111";
const SECOND: &str = "2222222222222222222222222222222222222222";
const FILES: [(&str, &str); 2] = [("onnx/model.onnx", "weights"), ("tokenizer.json", "{}")];

struct FakeHub {
    server: MockServer,
    cache: TempDir,
    hub: Hub,
}

impl FakeHub {
    async fn start() -> Self {
        let (server, cache) = (MockServer::start().await, TempDir::new().unwrap());
        let hub = Hub { endpoint: server.uri().parse().unwrap(), cache: cache.path().to_owned(), offline: false };
        Self { server, cache, hub }
    }

    async fn publish(&self, model: &str, commit: &str, files: &[(&str, &str)]) {
        self.server.reset().await;
        let description = ResponseTemplate::new(200).set_body_json(json!({ "sha": commit }));
        self.answer(&format!("/api/models/{model}/revision/main"), description).await;
        for (file, content) in files {
            self.answer(
                &format!("/{model}/resolve/{commit}/{file}"),
                ResponseTemplate::new(200).set_body_string(*content),
            )
            .await;
        }
    }

    async fn answer(&self, at: &str, response: ResponseTemplate) {
        Mock::given(path(at)).respond_with(response).mount(&self.server).await;
    }

    fn snapshot(&self, model: &str) -> Result<PathBuf, ModelError> {
        self.hub.snapshot(model, None, &|_, _| {})
    }

    async fn requests(&self) -> usize {
        self.server.received_requests().await.unwrap().len()
    }
}

fn hub_with(variables: &[(&str, &str)]) -> Result<Hub, ModelError> {
    Hub::from_variables(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
}

#[tokio::test]
async fn a_download_reports_its_bytes_and_follows_redirects() {
    let fake = FakeHub::start().await;
    fake.publish("acme/mini", FIRST, &[("tokenizer.json", "{}")]).await;
    let moved = ResponseTemplate::new(302).insert_header("location", "/storage");
    fake.answer(&format!("/acme/mini/resolve/{FIRST}/model.onnx"), moved).await;
    fake.answer("/storage", ResponseTemplate::new(200).set_body_string("weights")).await;

    let first_report = Cell::new(None);
    let folder = fake
        .hub
        .snapshot("acme/mini", None, &|done, total| first_report.set(first_report.get().or(Some((done, total)))));

    let folder = folder.unwrap();
    assert_eq!(folder, fake.cache.path().join("models--acme--mini/snapshots").join(FIRST));
    assert_eq!(fs::read_to_string(folder.join("model.onnx")).unwrap(), "weights");
    assert_eq!(first_report.get(), Some((7, 9)));
}

#[tokio::test]
async fn the_first_commit_is_kept_and_needs_no_network() {
    let fake = FakeHub::start().await;
    fake.publish("acme/mini", FIRST, &FILES).await;
    let first = fake.snapshot("acme/mini").unwrap();
    fake.publish("acme/mini", SECOND, &FILES).await;

    assert_eq!(fake.snapshot("acme/mini").unwrap(), first);
    assert_eq!(fake.requests().await, 0);
    assert!(fake.hub.snapshot("acme/mini", Some(SECOND), &|_, _| {}).unwrap().ends_with(SECOND));
}

#[tokio::test]
async fn a_built_in_pin_outranks_the_main_branch() {
    let (fake, [(model, pin)]) = (FakeHub::start().await, BUILT_IN_PINS);
    fake.publish(model, SECOND, &FILES).await;
    for (file, content) in FILES {
        fake.answer(&format!("/{model}/resolve/{pin}/{file}"), ResponseTemplate::new(200).set_body_string(content))
            .await;
    }
    assert!(fake.snapshot(model).unwrap().ends_with(pin));
}

#[tokio::test]
async fn offline_uses_the_cache_and_nothing_else() {
    let mut fake = FakeHub::start().await;
    fake.publish("acme/mini", FIRST, &FILES).await;
    let cached = fake.snapshot("acme/mini").unwrap();
    fake.publish("acme/other", FIRST, &FILES).await;
    fake.hub.offline = true;

    assert_eq!(fake.snapshot("acme/mini").unwrap(), cached);
    assert_eq!(
        fake.snapshot("acme/other").unwrap_err().to_string(),
        "model `acme/other` is not cached and `HF_HUB_OFFLINE` is set; unset it for one run, or give a folder"
    );
    assert_eq!(fake.requests().await, 0);
}

#[tokio::test]
async fn a_failed_download_leaves_no_file_and_is_tried_again() {
    let fake = FakeHub::start().await;
    fake.publish("acme/mini", FIRST, &FILES).await;
    let fault = Mock::given(method("GET")).and(path(format!("/acme/mini/resolve/{FIRST}/onnx/model.onnx")));
    fault.respond_with(ResponseTemplate::new(503)).with_priority(1).up_to_n_times(1).mount(&fake.server).await;

    let message = fake.snapshot("acme/mini").unwrap_err().to_string();
    assert!(message.contains("model.onnx`: the hub answered 503 service unavailable"), "{message}");
    let folder = fake.cache.path().join("models--acme--mini/snapshots").join(FIRST);
    assert_eq!(fs::read_dir(folder.join("onnx")).unwrap().count(), 0);
    assert_eq!(fake.snapshot("acme/mini").unwrap(), folder);
}

#[tokio::test]
async fn a_model_without_an_onnx_file_is_refused_before_any_download() {
    let fake = FakeHub::start().await;
    fake.publish("acme/mini", FIRST, &[("tokenizer.json", "{}")]).await;
    assert!(matches!(fake.snapshot("acme/mini"), Err(ModelError::MissingFile { file: "onnx/model.onnx", .. })));
    assert_eq!(fs::read_dir(fake.cache.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn names_revisions_and_commits_cannot_leave_the_cache() {
    let fake = FakeHub::start().await;
    for name in ["", "mini", "../mini", "./mini", "/acme/mini", "acme/mini/more", "acme/mi ni"] {
        assert!(matches!(fake.snapshot(name), Err(ModelError::InvalidName { .. })), "{name}");
    }
    let climbing = fake.hub.snapshot("acme/mini", Some("../up"), &|_, _| {});
    assert!(matches!(climbing, Err(ModelError::InvalidRevision { .. })));
    assert_eq!(fake.requests().await, 0);

    fake.publish("acme/mini", "../up", &[]).await;
    assert!(fake.snapshot("acme/mini").unwrap_err().to_string().contains("the reply names no commit"));
}

#[test]
fn the_usual_variables_are_honoured() {
    let hub = hub_with(&[("HF_HOME", "home"), ("HF_HUB_CACHE", ""), ("HF_HUB_OFFLINE", "0")]).unwrap();
    assert_eq!((hub.cache, hub.endpoint.as_str(), hub.offline), ("home/hub".into(), "https://huggingface.co/", false));

    let all = [
        ("HF_HOME", "home"),
        ("HF_HUB_CACHE", "cache"),
        ("HF_ENDPOINT", "http://mirror.test"),
        ("HF_HUB_OFFLINE", "TRUE"),
    ];
    let hub = hub_with(&all).unwrap();
    assert_eq!((hub.cache, hub.endpoint.as_str(), hub.offline), ("cache".into(), "http://mirror.test/", true));

    let without_scheme = hub_with(&[("HF_HOME", "home"), ("HF_ENDPOINT", "mirror:80")]);
    assert!(matches!(without_scheme, Err(ModelError::InvalidSetting { setting: "HF_ENDPOINT", .. })));
}
