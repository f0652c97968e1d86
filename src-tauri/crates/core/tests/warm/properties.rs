//! Properties that hold for every sequence of events.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use smoor_core::usage::UsageCounts;
use smoor_core::warm::{PingOutcome, WarmEnd, WarmMode};

use super::{FOR_AN_HOUR, FOR_FIVE_MINUTES, HIT, MISS, NONE, PREFIX, Rig};

#[derive(Debug, Clone)]
enum Event {
    Request(UsageCounts),
    Advance(u64, i64),
    Set(WarmMode),
    Change,
    PingNow(PingOutcome),
    PingWhenDue(PingOutcome),
}

fn event() -> impl Strategy<Value = Event> {
    let long = PingOutcome::Used(UsageCounts {
        output: 9_000,
        cache_read: PREFIX,
        ..NONE
    });
    let failures = vec![MISS, long, PingOutcome::Refused, PingOutcome::Unknown];
    let outcome = || prop_oneof![20 => Just(HIT), 2 => select(failures.clone())];
    let steps = vec![(5, 5), (200, 200), (0, 280), (1, -900), (0, 4_000)];
    let modes = vec![
        WarmMode::Off,
        WarmMode::Auto,
        WarmMode::Auto,
        WarmMode::Hours(1),
    ];
    prop_oneof![
        1 => select(vec![FOR_FIVE_MINUTES, FOR_AN_HOUR]).prop_map(Event::Request),
        4 => select(steps).prop_map(|(awake, wall)| Event::Advance(awake, wall)),
        6 => select(modes).prop_map(Event::Set),
        1 => Just(Event::Change),
        10 => outcome().prop_map(Event::PingNow),
        20 => outcome().prop_map(Event::PingWhenDue),
    ]
}

/// Runs generated events on a keep-warm scheduler, and checks each ping against the test's own
/// record of the time and money spent.
struct Checker {
    rig: Rig,
    /// What pings have cost since keep-warm last began, in the unit of [`Money`].
    spent: u128,
    /// The seconds since the cache was last written or read.
    age: u64,
    is_invalid: bool,
}

impl Checker {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Request(counts) => {
                self.spent = 0;
                self.age = 0;
                self.is_invalid = false;
                self.rig.request("some", "usual", counts);
            }
            Event::Advance(awake, wall) => {
                self.age += awake.max(wall.max(0).cast_unsigned());
                self.rig.advance(awake, wall);
            }
            Event::Set(mode) => self.rig.set_mode(mode),
            Event::Change => {
                self.is_invalid = true;
                self.rig.scheduler.invalidate(WarmEnd::Changed);
                self.rig.advance(0, 0);
            }
            Event::PingNow(outcome) => self.ping_after(0, outcome),
            Event::PingWhenDue(outcome) => self.ping_after(self.rig.due().unwrap_or(0), outcome),
        }
    }

    fn ping_after(&mut self, seconds: u64, outcome: PingOutcome) {
        let rig = &mut self.rig;
        self.age += seconds;
        rig.advance(seconds, seconds.cast_signed());
        let Some(ping) = rig.scheduler.begin_ping(rig.now) else {
            return;
        };

        let cache = rig.cache();
        let cost = |counts| cache.cost(counts).unwrap().0;
        assert_ne!(rig.mode, WarmMode::Off);
        assert!(!self.is_invalid, "a ping was sent for a useless cache");
        assert!(
            self.age + 15 < cache.lifetime.as_secs(),
            "a ping was too late"
        );
        assert!(self.spent + cost(ping.estimate) <= cache.rewrite_cost().unwrap().0);

        self.spent += outcome.charge(&ping).map_or(0, cost);
        if matches!(outcome, PingOutcome::Used(_)) {
            self.age = 0;
        }
        self.is_invalid |= outcome == MISS;
        rig.scheduler.finish_ping(ping, outcome, rig.now);
        rig.advance(0, 0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_ping_is_wanted_useful_in_time_and_estimated_within_the_bound(
        events in prop::collection::vec(event(), 0..200),
    ) {
        let rig = Rig::after(FOR_FIVE_MINUTES);
        let mut checker = Checker { rig, spent: 0, age: 0, is_invalid: false };
        for event in events {
            checker.apply(event);
        }
    }

    #[test]
    fn turning_keep_warm_off_and_on_allows_no_extra_pings(
        mode in select(vec![WarmMode::Auto, WarmMode::Hours(3)]),
        toggles in prop::collection::vec(any::<bool>(), 40),
    ) {
        let new_rig = || Rig { mode, ..Rig::after(FOR_AN_HOUR) };
        let mut rig = new_rig();
        let mut count = 0;
        for is_toggled in toggles {
            if is_toggled {
                rig.set_mode(WarmMode::Off);
                rig.set_mode(mode);
            }
            count += usize::from(rig.ping(HIT).is_some());
        }
        prop_assert_eq!(count, new_rig().ping_until_end(HIT).0);
    }
}
