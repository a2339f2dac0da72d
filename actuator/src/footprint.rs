//! Keeps a process small while it waits for hours.

/// Lets go of the pages of code and constants that it has touched. Those needed again come back from the page cache.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "`madvise` has no safe form")]
pub fn release_code() {
    let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap_or_default();
    for (start, length) in unchanged_mappings(&mappings) {
        // SAFETY: the mapping is a file's, cannot be written and never was, so each page reads back from that file.
        let _ = unsafe { libc::madvise(start as *mut libc::c_void, length, libc::MADV_DONTNEED) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn release_code() {}

/// The loader writes to some mappings before it makes them read-only. Their pages are anonymous, or swapped out.
#[cfg(target_os = "linux")]
fn unchanged_mappings(smaps: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut mapping = None;
    smaps.lines().filter_map(move |line| {
        match *line.split_whitespace().collect::<Vec<_>>() {
            [range, "r-xp" | "r--p", _, _, _, path, ..] if path.starts_with('/') => mapping = extent(range),
            ["Anonymous:" | "Swap:", size, _] if size != "0" => mapping = None,
            // The last line of each mapping.
            ["VmFlags:", ..] => return mapping.take(),
            _ => {}
        }
        None
    })
}

#[cfg(target_os = "linux")]
fn extent(range: &str) -> Option<(usize, usize)> {
    let (start, end) = range.split_once('-')?;
    let (start, end) = (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
    Some((start, end.checked_sub(start)?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn only_what_a_file_can_give_back_is_released() {
        let mapping = |range, mode, path, anonymous, swap| {
            format!("{range} {mode} 00000000 fe:00 7 {path}\nAnonymous: {anonymous} kB\nSwap: {swap} kB\nVmFlags: rd\n")
        };
        let smaps = [
            mapping("1000-2000", "r--p", "/bin/x", 0, 0),
            mapping("2000-5000", "r-xp", "/bin/x", 0, 0),
            mapping("5000-6000", "r--p", "/bin/x", 4, 0),
            mapping("6000-7000", "r--p", "/bin/x", 0, 4),
            mapping("7000-8000", "rw-p", "/bin/x", 0, 0),
            mapping("8000-9000", "r-xp", "[vdso]", 0, 0),
        ];
        assert_eq!(Vec::from_iter(super::unchanged_mappings(&smaps.concat())), [(0x1000, 0x1000), (0x2000, 0x3000)]);
    }
}
