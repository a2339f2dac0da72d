#![no_main]

use unpark_actuator::settings;
use unpark_agents::claude::hooks::{self, Programs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(parsed) = str::from_utf8(bytes).ok().and_then(|text| settings::parse(text).ok()) {
        assert_eq!(settings::parse(&settings::to_toml(&parsed)), Ok(parsed), "printed settings read back");
    }

    let dir = tempfile::tempdir().expect("a scratch folder");
    let path = hooks::settings_path(dir.path());
    std::fs::write(&path, bytes).expect("it is written");
    let had_ours = hooks::inspect(dir.path()).is_ok_and(|found| found.hook.is_some() || found.wake.is_some());
    if hooks::install(dir.path(), &Programs::beside("/opt/my tools/unpark".as_ref())).is_ok() {
        assert!(hooks::inspect(dir.path()).expect("it parses").wake.is_some());
        assert!(hooks::uninstall(dir.path()).expect("it is taken out"));
    }
    assert!(had_ours || std::fs::read(&path).expect("it is still there") == bytes, "the bytes are restored");
});
