//! What is known of each account. Serialised, it is the output of `--json` and of the MCP tool.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use unpark_agents::AGENTS;
use unpark_policy::{Reading, Rules, Usage, WindowUse};
use unpark_store::{Account, Store};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub accounts: Vec<AccountUse>,
}

#[derive(Serialize, JsonSchema)]
pub struct AccountUse {
    pub agent: String,
    pub config_dir: String,
    /// For an agent that can use several providers, each with a plan of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// When the agent last reported these figures. More may have been used since.
    #[schemars(with = "Option<String>")]
    pub as_of: Option<Timestamp>,
    /// Requests are being billed, since a window is full.
    pub credits_in_use: bool,
    pub windows: Vec<KeptWindow>,
}

#[derive(Serialize, JsonSchema)]
pub struct KeptWindow {
    #[serde(flatten)]
    pub window: WindowUse,
    /// The share that is kept for the user. Unattended work is held once only this is left.
    pub kept_percent: f64,
}

impl Report {
    pub fn new(accounts: &[(Account, Usage)], rules: &Rules, now: Timestamp) -> Self {
        let with_reserve = |window: WindowUse| KeptWindow { kept_percent: kept_percent(&window, rules, now), window };
        let shown = |(account, usage): &(Account, Usage)| AccountUse {
            agent: account.agent.clone(),
            config_dir: account.config_dir.to_string_lossy().into_owned(),
            provider: account.provider.clone(),
            as_of: usage.as_of(),
            credits_in_use: usage.credits_in_use(now),
            windows: usage.windows(now).into_iter().map(with_reserve).collect(),
        };
        Self { accounts: accounts.iter().map(shown).collect() }
    }
}

pub fn kept_percent(window: &WindowUse, rules: &Rules, now: Timestamp) -> f64 {
    let quota = &rules.settings.quota;
    let is_kept = window.resets_at.is_none_or(|reset| quota.kept_until(&window.kind, reset, &rules.zone) > now);
    quota.keep.of(&window.kind).filter(|_| is_kept).map_or(0.0, |share| share.0)
}

/// The figures in the agents' own files.
pub type Recorded = Vec<(Account, Vec<Reading>)>;

pub fn recorded(store: &Store) -> Recorded {
    let (stored, mut all) = (store.usages(), Recorded::new());
    for agent in &AGENTS {
        let Some(read) = agent.quota.as_ref().and_then(|quota| quota.recorded) else { continue };
        let known = stored.iter().map(|(account, _)| account.clone()).filter(|account| account.agent == agent.name);
        let account = |config_dir| Account { agent: agent.name.to_string(), config_dir, provider: None };
        for account in known.chain(agent.config_dirs(store).into_iter().map(account)) {
            if all.iter().all(|(other, _)| store.usage_file(other) != store.usage_file(&account)) {
                let readings = read(&account.config_dir);
                all.push((account, readings));
            }
        }
    }
    all
}

/// Every account with figures: those that its sessions have stored, and any later ones in the agent's own files.
pub fn accounts(store: &Store) -> Vec<(Account, Usage)> {
    accounts_with(store, &recorded(store))
}

pub fn accounts_with(store: &Store, recorded: &Recorded) -> Vec<(Account, Usage)> {
    let mut all = store.usages();
    for (account, readings) in recorded {
        let stored = all.iter().position(|(known, _)| store.usage_file(known) == store.usage_file(account));
        let (account, mut usage) = stored.map_or_else(|| (account.clone(), Usage::default()), |at| all.remove(at));
        catch_up(&mut usage, readings, Timestamp::now());
        all.push((account, usage));
    }
    all.retain(|(_, usage)| usage.as_of().is_some());
    all.sort_by(|(one, _), (other, _)| one.cmp(other));
    all
}

/// A reading from the future was made under a wrong clock, and would hide every true one.
fn catch_up(usage: &mut Usage, readings: &[Reading], now: Timestamp) {
    let stored = usage.as_of();
    for reading in readings.iter().filter(|reading| Some(reading.at) > stored && reading.at <= now) {
        usage.read(reading);
    }
}
