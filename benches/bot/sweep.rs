//! What a sweep over many repositories costs when nothing has happened in them.

use std::time::Duration;

use crate::Scale;
use crate::load::fleet;
use crate::table::{self, count, time};
use crate::traffic::{API, CHARGED, fetches, tally};
use crate::usage::Usage;

/// Long enough for one round to end before the next begins.
const INTERVAL: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_secs(1);

pub fn measure(scale: &Scale) {
    let mut rows = Vec::new();
    for &size in scale.repositories {
        let mut team = fleet(size, INTERVAL);
        let (mut earlier, mut used) = (team.github().requests().len(), 0.0);
        let mut counted = team.traffic().len();
        team.restart_server();
        for round in ["The first, with no mirrors", "A later one"] {
            team.wait_until("a sweep begins", || team.github().requests().len() > earlier);
            team.wait_for_silence(SILENCE);
            let (logged, requests) =
                (team.github().requests().split_off(earlier), team.traffic().split_off(counted));
            let cpu = Usage::of(team.server_ids()[0]).cpu_seconds;
            let wall = logged[logged.len() - 1].during.end - logged[0].during.start;
            let [all, charged, fetches] =
                [tally(&requests, API), tally(&requests, CHARGED), fetches(&requests)].map(count);
            rows.push([
                count(size),
                round.to_owned(),
                time(wall.as_secs_f64()),
                time(cpu - used),
                all,
                charged,
                fetches,
            ]);
            (earlier, counted, used) = (earlier + logged.len(), counted + requests.len(), cpu);
        }
    }
    let header = ["Repositories", "Sweep", "Time", "The server's CPU", "API requests", "Not 304", "Fetches"];
    table::print(
        "One server, as an App, which is also installed on three other repositories.",
        header,
        &rows,
    );
}
