//! The ways of delivering, as `status` names them.

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Way {
    Bridge,
    Keys,
    Wake,
    Inbox,
    Command,
    Relaunch,
    /// From a later release.
    #[serde(other)]
    Other,
}
