use std::time::Duration;

use jiff::Timestamp;

use super::driver::{Driver, pipeline};
use crate::engine::{Report, Status};

#[test]
fn a_run_that_rests_keeps_its_deadline_however_early_it_is_resumed() {
    let pipeline = pipeline("nap [type=wait, duration=10m] start -> nap -> exit");
    let (mut run, minute) = (Driver::new(&pipeline), Duration::from_mins(1));
    let deadline = Timestamp::UNIX_EPOCH + 10 * minute;
    run.step(|_| Report::default());
    for _ in 0..9 {
        assert!(run.engine.has_long_wait(run.now, minute));
        run.engine.rest();
        assert_eq!((run.status(), run.engine.state().rests_until()), (Status::Waiting, Some(deadline)));
        run.now += minute;
        run.resume();
    }
    assert!(!run.engine.has_long_wait(run.now, minute));
    assert_eq!((run.play("").story().as_str(), run.now), ("nap exit (succeeded)", deadline));
}
