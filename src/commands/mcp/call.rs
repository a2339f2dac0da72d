//! One call on a session, which reports progress and can be cancelled.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use unpark_actuator::client;
use unpark_policy::{Answer, Call, Name};
use unpark_store::Store;

use super::lifecycle;

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);

/// Shuts the connection when dropped, which frees both the session's wait and the thread that waits here.
struct HangUp(UnixStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        // It fails only if the other end has gone already.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

pub async fn make(store: &Store, name: &str, call: Call, context: &RequestContext<RoleServer>) -> Result<Answer> {
    let record = lifecycle::find(store, name)?;
    let (name, timeout) = (record.name().clone(), call.timeout.0.unsigned_abs());
    // The channel owns the handle, so it hangs up even if the call is cancelled before it has connected.
    let (connected, _hang_up) = oneshot::channel();
    let answer = tokio::task::spawn_blocking(move || {
        client::call(&record, call, |connection| drop(connected.send(connection.stream.try_clone().map(HangUp))))
    });
    tokio::select! {
        answer = answer => answer?,
        () = context.ct.cancelled() => bail!("the call was cancelled; work that had begun goes on"),
        error = report_progress(store, &name, timeout, context) => Err(error),
    }
}

/// Ends only if the client cannot be reached.
async fn report_progress(
    store: &Store,
    name: &Name,
    timeout: Duration,
    context: &RequestContext<RoleServer>,
) -> anyhow::Error {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let began = Instant::now();
    loop {
        sleep(BETWEEN_REPORTS).await;
        let Ok(Some(record)) = store.record(name) else { continue };
        let status = record.status();
        let resume = status.resumes_at.map(|at| format!(" until {at}")).unwrap_or_default();
        let report = ProgressNotificationParam::new(token.clone(), began.elapsed().as_secs_f64().floor())
            .with_total(timeout.as_secs_f64())
            .with_message(format!("{name} is {}{resume}", status.state));
        if let Err(error) = context.peer.notify_progress(report).await {
            return anyhow!("the client has gone: {error}");
        }
    }
}
