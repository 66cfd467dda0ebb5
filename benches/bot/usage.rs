//! What a process has used, as Linux tells it.

use std::fs;

const TICKS_A_SECOND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub childrens_cpu_seconds: f64,
    /// What is resident and no file's: the heap and the stacks.
    pub heap_mb: f64,
    /// The most that has been resident, with the program itself and mapped files.
    pub peak_mb: f64,
}

impl Usage {
    pub fn of(process: u32) -> Self {
        let read = |file| fs::read_to_string(format!("/proc/{process}/{file}")).expect("Linux");
        let (stat, status) = (read("stat"), read("status"));
        let fields: Vec<_> = stat.rsplit_once(") ").expect("a name").1.split(' ').collect();
        let seconds = |at: usize| {
            fields[at..at + 2].iter().flat_map(|it| it.parse::<f64>()).sum::<f64>() / TICKS_A_SECOND
        };
        let megabytes = |name| {
            let kibibytes =
                status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            kibibytes.and_then(|it| it.parse::<f64>().ok()).expect("a size") * 1024e-6
        };
        Self {
            cpu_seconds: seconds(11),
            childrens_cpu_seconds: seconds(13),
            heap_mb: megabytes("RssAnon:"),
            peak_mb: megabytes("VmHWM:"),
        }
    }

    /// The time of both, and the memory of the larger.
    pub fn beside(self, other: Self) -> Self {
        Self {
            cpu_seconds: self.cpu_seconds + other.cpu_seconds,
            childrens_cpu_seconds: self.childrens_cpu_seconds + other.childrens_cpu_seconds,
            heap_mb: self.heap_mb.max(other.heap_mb),
            peak_mb: self.peak_mb.max(other.peak_mb),
        }
    }
}
