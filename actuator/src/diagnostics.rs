//! Diagnostics, which go to a file and never to a terminal: that is the agent's.

use anyhow::bail;
use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;
use unpark_store::Store;

/// Starts them if `UNPARK_LOG` names a level, or a file. The file for a level is `debug.log` in the state folder.
pub fn start() -> Result<()> {
    let Some(setting) = std::env::var("UNPARK_LOG").ok().filter(|setting| !setting.is_empty()) else { return Ok(()) };
    let (level, path) = match setting.parse::<LevelFilter>() {
        Ok(LevelFilter::OFF) => return Ok(()),
        _ if setting.starts_with('/') => (LevelFilter::DEBUG, setting.into()),
        Ok(level) => {
            (if setting == "1" { LevelFilter::DEBUG } else { level }, Store::locate()?.root().join("debug.log"))
        }
        Err(_) => bail!("UNPARK_LOG is {setting:?}; set it to a level, such as debug, or to a file's full path"),
    };
    let file =
        unpark_store::append_to(&path).with_context(|| format!("UNPARK_LOG: cannot write to {}", path.display()))?;
    tracing_subscriber::fmt().with_max_level(level).with_writer(file).log_internal_errors(false).init();
    Ok(())
}
