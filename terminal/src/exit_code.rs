//! Exit codes as a shell reports them.

pub fn of_signal(signal: i32) -> u8 {
    (128 + signal) as u8
}

/// From the two parts of a wait status. `None` for a process that has not ended.
pub fn of(code: Option<i32>, signal: Option<i32>) -> Option<u8> {
    code.map(|code| code as u8).or(signal.map(of_signal))
}
