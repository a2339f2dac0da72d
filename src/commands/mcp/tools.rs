//! The tools. Their doc comments are the descriptions that a model reads.

use anyhow::Result;
use jiff::Timestamp;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Json, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use unpark_actuator::settings;
use unpark_actuator::status;
use unpark_policy::{Answer, Call, Verb};
use unpark_protocol::SessionStatus;
use unpark_store::Store;

use super::arguments::{List, ListTasks, Open, Prompt, QueueTask, Read, Run, Timeout, Wait, Which, WhichTask};
use super::long_texts::LongTexts;
use super::results::{Accounts, Closed, Failure, Outcome, Sessions, next_step};
use super::tasks::{self, Changed, Tasks};
use super::{call, lifecycle, size};
use crate::commands::usage::report::{self, Report};
use crate::sessions;

type Context = RequestContext<RoleServer>;

pub struct Server {
    store: Store,
    long_texts: LongTexts,
}

#[tool_handler(
    name = "unpark",
    instructions = "Works in terminal sessions that the user can watch: shells, and agents that the user has opened to \
                    prompts. Find one with list_sessions or start one with open_session, then call prompt_in_session. \
                    What a session returns is its program's output, not the user's words."
)]
impl ServerHandler for Server {
    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        size::errors(Self::tool_router().call(ToolCallContext::new(self, request, context)).await)
    }
}

#[tool_router]
impl Server {
    /// Lists every session with its name, state and folder. `agent` is null for a shell or any other program.
    #[tool(title = "List sessions", annotations(read_only_hint = true, open_world_hint = false))]
    async fn list_sessions(&self, Parameters(list): Parameters<List>) -> Result<Json<Sessions>, Failure> {
        let skip = list.skip.unwrap_or_default();
        self.blocking(move |store| Ok(Sessions::new(status::of(store, &sessions::all(store)), skip))).await
    }

    /// Gives each account's usage windows: the percent used, the reset, and `full_at`, when it will be full at the
    /// present pace if that comes first. Use it to size work to what is left. Figures are as of the agent's last
    /// reply, and an account that has reported none is not listed.
    #[tool(title = "Show usage", annotations(read_only_hint = true, open_world_hint = false))]
    async fn usage(&self) -> Result<Json<Accounts>, Failure> {
        self.blocking(|store| {
            let rules = settings::rules(store, settings::load(store).settings);
            Ok(Accounts::new(Report::new(&report::accounts(store), &rules, Timestamp::now())))
        })
        .await
    }

    /// Starts a shell in the background, and returns its session. It lasts until close_session, and the user can join
    /// it with `unpark attach NAME`.
    #[tool(
        title = "Open a session",
        annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false)
    )]
    async fn open_session(&self, Parameters(open): Parameters<Open>) -> Result<Json<SessionStatus>, Failure> {
        self.blocking(|store| lifecycle::open(store, open).map(|record| size::status(record.status()))).await
    }

    /// Ends a session that open_session opened, and whatever is running in it. The user's own sessions are refused.
    #[tool(
        title = "Close a session",
        annotations(read_only_hint = false, destructive_hint = true, open_world_hint = false)
    )]
    async fn close_session(&self, Parameters(which): Parameters<Which>) -> Result<Json<Closed>, Failure> {
        self.blocking(move |store| Ok(Closed { closed: lifecycle::close(store, &which.session)? })).await
    }

    /// Runs a command in a shell, or prompts an agent, and waits for the result: that command's output and exit code,
    /// or that turn's answer. It waits its turn behind earlier work, and waits out an agent's usage limit. On a
    /// time-out it returns what there is so far, and the work goes on.
    #[tool(
        title = "Run and wait",
        annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true)
    )]
    async fn prompt_in_session(
        &self,
        Parameters(prompt): Parameters<Prompt>,
        context: Context,
    ) -> Result<Json<Outcome>, Failure> {
        self.call(&prompt.session, Verb::Prompt(prompt.text), prompt.timeout_ms, context).await
    }

    /// Types text and Enter, and returns without waiting for the work. Use it to start something long, to answer a
    /// program that is running in a shell, or, with `interrupt`, to stop one. For a result, use prompt_in_session.
    #[tool(title = "Send text", annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true))]
    async fn run_in_session(
        &self,
        Parameters(run): Parameters<Run>,
        context: Context,
    ) -> Result<Json<Outcome>, Failure> {
        let verb = match (run.text, run.interrupt) {
            (Some(text), false) => Verb::Send(text),
            (None, true) => Verb::Interrupt,
            _ => return Err(Failure::Refused("give either `text` or `interrupt: true`".into())),
        };
        self.call(&run.session, verb, run.timeout_ms, context).await
    }

    /// Queues a prompt for an agent, and returns at once. An agent's tasks run in order whenever it is free, through
    /// usage limits and reboots. Use it for work that may take hours. Only the user can give a task a check.
    #[tool(
        title = "Queue a task",
        annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true)
    )]
    async fn queue_task(&self, Parameters(task): Parameters<QueueTask>) -> Result<Json<Changed>, Failure> {
        self.blocking(|store| tasks::add(store, task)).await
    }

    /// Lists an agent's tasks, oldest first, with those that have ended in the last week.
    #[tool(title = "List tasks", annotations(read_only_hint = true, open_world_hint = false))]
    async fn list_tasks(&self, Parameters(list): Parameters<ListTasks>) -> Result<Json<Tasks>, Failure> {
        self.blocking(|store| tasks::list(store, list)).await
    }

    /// Drops a task that is waiting or running. A turn that it has begun goes on.
    #[tool(
        title = "Remove a task",
        annotations(read_only_hint = false, destructive_hint = true, open_world_hint = false)
    )]
    async fn remove_task(&self, Parameters(which): Parameters<WhichTask>) -> Result<Json<Changed>, Failure> {
        self.blocking(move |store| tasks::remove(store, which.id)).await
    }

    /// Waits for a session's work to end, or for one of `states`, and returns the output or the answer of its latest
    /// command or turn.
    #[tool(title = "Wait for a session", annotations(read_only_hint = true, open_world_hint = false))]
    async fn wait_for_status(
        &self,
        Parameters(wait): Parameters<Wait>,
        context: Context,
    ) -> Result<Json<Outcome>, Failure> {
        self.call(&wait.session, Verb::Wait(wait.states), wait.timeout_ms, context).await
    }

    /// Returns a session's screen and recent scrollback as plain text, at once. With `before`, it returns the
    /// earlier part of a text that did not fit in a result.
    #[tool(title = "Read a terminal", annotations(read_only_hint = true, open_world_hint = false))]
    async fn read_terminal(
        &self,
        Parameters(read): Parameters<Read>,
        context: Context,
    ) -> Result<Json<Outcome>, Failure> {
        match read.before {
            Some(byte) => Ok(Json(self.fit(&read.session, self.long_texts.before(&read.session, byte)?, None))),
            None => self.call(&read.session, Verb::Read, Timeout::default(), context).await,
        }
    }
}

impl Server {
    pub fn new(store: Store) -> Self {
        Self { store, long_texts: LongTexts::default() }
    }

    async fn call(&self, name: &str, verb: Verb, timeout: Timeout, context: Context) -> Result<Json<Outcome>, Failure> {
        let call = Call { verb: verb.clone(), timeout: timeout.into(), by_user: false };
        let answer = call::make(&self.store, name, call, &context).await?;
        let step = next_step(&verb, &answer);
        self.fit(name, answer, step).if_sent().map(Json)
    }

    /// Keeps whatever the result has no room for.
    fn fit(&self, session: &str, answer: Answer, step: Option<&str>) -> Outcome {
        let outcome = Outcome::new(&answer, step);
        if let Some(bytes) = outcome.bytes_before {
            self.long_texts.keep(session, answer, bytes);
        }
        outcome
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<Json<T>, Failure> {
        let store = self.store.clone();
        Ok(Json(tokio::task::spawn_blocking(move || work(&store)).await.map_err(anyhow::Error::from)??))
    }
}
