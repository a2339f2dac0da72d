//! `mcp`: the control loop as an MCP server on standard input and output.

mod arguments;
mod call;
mod environment;
mod lifecycle;
mod long_texts;
mod results;
mod size;
mod tasks;
mod tools;

use anyhow::{Context, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use unpark_store::Store;

use self::tools::Server;

pub fn run() -> Result<()> {
    let server = Server::new(Store::locate()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = runtime.block_on(serve(server));
    // Dropping the runtime would wait for its read of standard input, which nothing can cancel.
    runtime.shutdown_background();
    outcome
}

async fn serve(server: Server) -> Result<()> {
    match server.serve(rmcp::transport::stdio()).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        started => drop(started.context("`unpark mcp` is for an MCP client to start; see --help")?.waiting().await?),
    }
    Ok(())
}
