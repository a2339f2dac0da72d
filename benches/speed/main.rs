//! Every figure in `docs/performance.md`. `cargo bench --bench speed -- NAME…` runs only some.

mod bridged;
mod client;
mod fleet;
mod footprint;
mod measure;
mod parking;
mod report;
mod starting;
mod terminal;

use anyhow::Result;

type Benchmark = fn() -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 16] = [
    ("hook", starting::hook),
    ("launch", starting::launch),
    ("prompt", starting::prompt),
    ("park", parking::latency),
    ("echo", terminal::echo),
    ("throughput", terminal::throughput),
    ("memory", footprint::memory),
    ("rest", footprint::at_rest),
    ("fleet", fleet::one_reset),
    ("report", report::year),
    ("resume", client::resume),
    ("account", client::account),
    ("tasks", client::tasks),
    ("hold", client::hold),
    ("bridge", client::bridge),
    ("bridged", bridged::clients),
];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| BENCHMARKS.iter().all(|(name, _)| name != word)) {
        anyhow::bail!("there is no benchmark {unknown}; there are: {}", BENCHMARKS.map(|(name, _)| name).join(", "));
    }
    for (name, run) in
        BENCHMARKS.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("== {name}");
        run()?;
    }
    Ok(())
}
