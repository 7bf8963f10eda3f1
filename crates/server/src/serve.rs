//! Starting and stopping the gateway.

use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use rmcp::ServiceExt;
use schemarouter::{Builder, Problem, ProblemKind};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::gateway::Gateway;
use crate::http::{self, Door, Site};
use crate::mcp::McpServer;
use crate::operator::announce;

/// How long requests under way may take to finish once the gateway is told to stop.
const GRACE: Duration = Duration::from_secs(30);

/// Serves MCP on standard input and output as `caller`, until the client leaves or a signal comes.
pub async fn serve_stdio(builder: Builder, caller: &str) -> Result<(), Problem> {
    let stop = signalled();
    let gateway = Gateway::start(builder).await?;
    let dashboard = tokio::spawn(dashboard_when_needed(Arc::clone(&gateway)));
    let server =
        McpServer { gateway: Arc::clone(&gateway), caller: Some(caller.to_owned()), suspended: Arc::default() };
    let serving = async {
        // A client that leaves before the handshake is no fault.
        if let Ok(service) = server.serve(rmcp::transport::stdio()).await {
            let _ = service.waiting().await;
        }
    };
    tokio::select! { () = serving => {}, () = stop => {} }
    dashboard.abort();
    let _ = dashboard.await;
    gateway.router.close().await;
    Ok(())
}

/// There is no terminal to ask at, so a dashboard opens as soon as some rule needs approval.
async fn dashboard_when_needed(gateway: Arc<Gateway>) {
    let mut changes = gateway.changes.subscribe();
    while !gateway.router.config().policy().asks_for_approval() && changes.changed().await.is_ok() {}
    let served =
        async { serve_on(&gateway, listen("127.0.0.1:0").await?, Door::OperatorOnly, std::future::pending()).await };
    if let Err(problem) = served.await {
        eprintln!("warning: there is no dashboard to approve calls in: {problem}");
    }
}

/// Serves MCP, the HTTP API and the dashboard until a signal comes, then lets requests under way finish.
pub async fn serve_http(builder: Builder, address: &str) -> Result<(), Problem> {
    let stop = signalled();
    let gateway = Gateway::start(builder).await?;
    let address = if address.trim_start_matches(':').parse::<u16>().is_ok() {
        format!("127.0.0.1:{}", address.trim_start_matches(':'))
    } else {
        address.to_owned()
    };
    let resolved = tokio::net::lookup_host(&address).await.ok().and_then(|mut all| all.next());
    let resolved = resolved.ok_or_else(|| {
        ProblemKind::Usage.because(format!("`{address}` is not an address to listen on; write it like 127.0.0.1:8700"))
    })?;
    let door = if resolved.ip().is_loopback() { Door::Loopback } else { Door::Public };
    if door == Door::Public && gateway.settings.load().callers.is_empty() {
        return Err(ProblemKind::Config.because(format!("{address} is beyond loopback, so callers need tokens; add `[callers.NAME]` with `token = \"${{TOKEN}}\"`, or listen on 127.0.0.1")));
    }
    serve_on(&gateway, listen(&resolved.to_string()).await?, door, stop).await?;
    gateway.router.close().await;
    Ok(())
}

async fn listen(address: &str) -> Result<TcpListener, Problem> {
    TcpListener::bind(address).await.map_err(|error| {
        ProblemKind::Usage.because(format!("cannot listen on {address}: {error}; choose another port"))
    })
}

async fn serve_on(
    gateway: &Arc<Gateway>,
    listener: TcpListener,
    door: Door,
    stop: impl Future<Output = ()>,
) -> Result<(), Problem> {
    let (address, token) =
        (listener.local_addr().map_err(|error| ProblemKind::Usage.because(error))?, crate::random_id()?);
    // Should a source ever read the file that holds it, the model still does not get it.
    gateway.router.engine().secrets().add(&token);
    let _announced = announce(gateway.router.config().path(), address, &token)
        .inspect_err(|problem| eprintln!("warning: {problem}"));
    eprintln!("listening on http://{address}; `schemarouter dashboard` gives the dashboard's link");

    let site = Arc::new(Site {
        gateway: Arc::clone(gateway),
        door,
        operator: blake3::hash(token.as_bytes()),
        under_way: 0.into(),
    });
    let (stopping, stopped) = (CancellationToken::new(), CancellationToken::new());
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let serving =
        axum::serve(listener, http::routes(site, &stopped)).with_graceful_shutdown(stopping.clone().cancelled_owned());
    let giving_up = async {
        stop.await;
        stopping.cancel();
        tokio::time::sleep(GRACE).await;
        stopped.cancel();
    };
    tokio::select! { _ = serving.into_future() => {}, () = giving_up => {} }
    Ok(())
}

/// Listens for termination from the call on, so that none falls between a child's start and its watchdog's.
fn signalled() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async {
        #[cfg(unix)]
        if let Ok(mut terminate) = terminate {
            return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
        }
        let _ = tokio::signal::ctrl_c().await;
    }
}
