//! Approvers, hooks, batches and streams.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use schemarouter::runtime::Limits;
use schemarouter::{Answer, ApprovalRequest, Approver, Call, Event, Hook, ProblemKind, Proposal, Router, Status, Task};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use crate::stage::{Scripted, builder, config, register};

const APPROVE: &str = "[policy]\nwrites = 'approve'\napproval_timeout = '200ms'\n[callers.clerk]";

fn kind(answer: &Answer) -> Option<ProblemKind> {
    answer.error.as_ref().map(|problem| problem.kind)
}

/// Acts by the argument `n` of the call that it is asked about.
#[derive(Default)]
struct ByNumber {
    asked: Mutex<Vec<ApprovalRequest>>,
    router: OnceLock<Router>,
}

#[async_trait]
impl Approver for ByNumber {
    async fn approve(&self, request: &ApprovalRequest) -> Result<bool, String> {
        self.asked.lock().unwrap().push(request.clone());
        match request.arguments["n"].as_u64().unwrap() {
            0 => Ok(true),
            1 => Ok(false),
            2 => Err("no terminal".to_owned()),
            3 => std::future::pending().await,
            _ => self
                .router
                .get()
                .unwrap()
                .reload(config("[callers.clerk]"))
                .await
                .map(|()| true)
                .map_err(|problem| problem.message),
        }
    }
}

#[tokio::test]
async fn only_a_timely_yes_that_policy_still_allows_lets_a_call_through() {
    let (approver, binding) = (Arc::new(ByNumber::default()), Scripted::answering(json!("done")));
    let router = builder(APPROVE).approver(Arc::clone(&approver) as _).build().await.unwrap().for_caller("clerk");
    approver.router.get_or_init(|| router.clone());
    register(&router, "s", &binding, Limits::default());
    let expected = [
        (0, None),
        (0, None),
        (1, Some(ProblemKind::Approval)),
        (2, Some(ProblemKind::Approval)),
        (3, Some(ProblemKind::Approval)),
        (4, Some(ProblemKind::Policy)),
        (0, Some(ProblemKind::Policy)),
    ];
    for (n, problem) in expected {
        assert_eq!(kind(&router.call(Call::new("s.write").argument("n", n)).await), problem, "n = {n}");
    }
    let asked = approver.asked.lock().unwrap().clone();
    assert_eq!((binding.calls().len(), asked.len()), (2, 6));
    assert_eq!(
        (asked[0].caller.as_str(), json!(asked[0].fingerprint)),
        ("clerk", router.show("s.write").await.unwrap()["fingerprint"].clone())
    );
    assert_ne!(asked[0].id, asked[1].id);
}

struct Picky;

#[async_trait]
impl Hook for Picky {
    async fn before(&self, call: &Proposal<'_>) -> Result<(), String> {
        if call.call.arguments["n"] == 1 { Err("not that one".to_owned()) } else { Ok(()) }
    }

    async fn after(&self, _: &Proposal<'_>, data: &Value) -> Result<(), String> {
        Err(format!("saw {data}"))
    }
}

#[tokio::test]
async fn a_hook_can_veto_and_a_late_veto_says_that_the_write_happened() {
    let binding = Scripted::answering(json!("done"));
    let router = builder("[policy]\nwrites = 'allow'").hook(Arc::new(Picky)).build().await.unwrap();
    register(&router, "s", &binding, Limits::default());
    assert_eq!(router.call(Call::new("s.write").argument("n", 1)).await.status, Status::Refused);
    assert!(binding.calls().is_empty());
    let late = router.call(Call::new("s.write").argument("n", 2)).await;
    assert_eq!(late.status, Status::Failed);
    assert!(late.error.unwrap().message.contains("the write happened") && late.results.is_empty());
}

#[tokio::test]
async fn a_batch_keeps_its_order_or_gives_each_as_it_completes() {
    let release = Arc::new(Notify::new());
    let waiting = Arc::clone(&release);
    let binding = Scripted::new(move |arguments| {
        let release = Arc::clone(&waiting);
        async move {
            if arguments["n"] == 0 {
                release.notified().await
            }
            Ok(arguments["n"].clone())
        }
    });
    let router = builder("").build().await.unwrap();
    register(&router, "s", &binding, Limits::default());
    let tasks = || [json!(0), json!("wrong"), json!(2)].map(|n| Task::Call(Call::new("s.read").argument("n", n)));

    let mut completed = std::pin::pin!(router.batch_as_completed(tasks(), 2));
    assert_eq!([completed.next().await.unwrap().0, completed.next().await.unwrap().0], [1, 2]);
    release.notify_one();
    assert_eq!(completed.next().await.unwrap().0, 0);

    release.notify_one();
    assert_eq!(
        router.batch(tasks(), 2).map(|answer| answer.status).collect::<Vec<_>>().await,
        [Status::Ok, Status::Refused, Status::Ok]
    );
}

#[tokio::test]
async fn events_arrive_in_order_and_dropping_them_stops_the_upstream_call() {
    let (alive, stopped) = oneshot::channel::<()>();
    let alive = Mutex::new(Some(alive));
    let endless = Scripted::new(move |_| {
        let alive = alive.lock().unwrap().take();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    });
    let router = builder("").build().await.unwrap();
    register(&router, "quick", &Scripted::answering(json!(1)), Limits::default());
    register(&router, "endless", &endless, Limits::default());

    let names: Vec<_> =
        router.events(Task::Call(Call::new("quick.read"))).map(|event| json!(event)["event"].clone()).collect().await;
    assert_eq!(names, ["planned", "sending", "attempted", "result", "finished"]);

    let mut events = Box::pin(router.events(Task::Call(Call::new("endless.read"))));
    while !matches!(events.next().await.unwrap(), Event::Sending { .. }) {}
    drop(events);
    assert!(tokio::time::timeout(Duration::from_secs(20), stopped).await.unwrap().is_err());
}
