//! A step through the library, in this process, beside one through the command line.

use attractor::{Options, Runner};

use crate::lab::{Lab, interleave};
use crate::repository::{EDITED_FILE, Repository};
use crate::table::{self, count, median, ratio, time};
use crate::{Scale, chain};

pub fn measure(lab: &Lab, scale: &Scale) {
    let tasks = tokio::runtime::Runtime::new().expect("a runtime");
    let (script, steps) = (format!("{}; echo step >> {EDITED_FILE}", lab.stamp_anywhere()), scale.steps + 1);
    let rows = scale.files.map(|files| {
        let repository = Repository::generate(lab, files);
        let gap = || median(lab.take_stamps(steps).windows(2).map(|pair| pair[1] - pair[0]));
        let through_library = || {
            let pipeline = chain::file(lab, &chain::statements(&script, steps));
            let runner = Runner::new(&repository.path).cache_folder(lab.root().join(".cache"));
            let run = async { runner.run(&pipeline, Options::new()).await?.finish().await };
            tasks.block_on(run).expect("the run to end");
            gap()
        };
        let through_command = || {
            chain::run(&repository, &script, steps);
            gap()
        };
        let [library, command] =
            interleave(scale.long_rounds, [&through_library, &through_command]).map(median);
        [count(files), time(library), time(command), ratio(library, command)]
    });
    table::print(
        &format!("One step; medians of {} runs of {} steps.", scale.long_rounds, scale.steps),
        ["Files", "`Runner::run`", "`attractor run`", "Ratio"],
        &rows,
    );
}
