//! Skipping an access path for a while after it was unavailable, then letting one call try it.

use std::time::Duration;

use schemarouter_contract::RouteId;
use serde::{Deserialize, Serialize};

use super::{State, decode, millis, now, update};

/// However long `Retry-After` asks for, a cooldown ends.
const LONGEST: Duration = Duration::from_secs(3600);
/// How long after its end a cooldown still makes the next call a trial.
const REMEMBERED: Duration = Duration::from_secs(600);

/// Which cooldowns hold a call back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insistence {
    /// All: the planner chose the route.
    Planned,
    /// The caller named the route, so a failed connection, which costs the upstream nothing, is tried again.
    Named,
    /// None: the call is there to find out whether the route is back.
    Probe,
}

/// What is cooling down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cooling {
    /// The source cannot be connected to.
    Connection,
    /// The source said that it gets too many calls.
    Source,
    /// One route failed or timed out.
    Route,
}

impl Cooling {
    const ALL: [Self; 3] = [Self::Connection, Self::Source, Self::Route];

    fn key(self, route: &RouteId) -> String {
        match self {
            Self::Connection => ["cooldown:connection:", route.source()].concat(),
            Self::Source => ["cooldown:source:", route.source()].concat(),
            Self::Route => ["cooldown:route:", route.source(), ".", route.endpoint()].concat(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Cooldown {
    until: u64,
}

/// Whether a route may be tried now.
pub(crate) enum Admission {
    /// It may. These cooldowns end if it answers.
    Open(Vec<Cooling>),
    /// Not for this long.
    Closed(Duration),
}

impl State {
    /// Once a cooldown is over, one caller gets `trial` to try the route while the others still skip it.
    pub(crate) async fn admit(&self, route: &RouteId, trial: Duration, insistence: Insistence) -> Admission {
        let mut trials = Vec::new();
        if self.shared.is_none() && self.local.is_empty() {
            return Admission::Open(trials);
        }
        for cooling in Cooling::ALL {
            let claim = |cooldown: &mut Option<Cooldown>| match cooldown {
                None => Ok(None),
                Some(_) if insistence == Insistence::Probe => Ok(Some(cooling)),
                Some(_) if insistence == Insistence::Named && cooling == Cooling::Connection => Ok(Some(cooling)),
                Some(Cooldown { until }) if *until > now() => Err(Duration::from_millis(until.saturating_sub(now()))),
                Some(Cooldown { until }) => {
                    *until = now().saturating_add(millis(trial));
                    Ok(Some(cooling))
                }
            };
            match self.update_anywhere(&cooling.key(route), trial.saturating_add(REMEMBERED), claim).await {
                Some(Err(remaining)) => {
                    self.end_trials(route, &trials, false).await;
                    return Admission::Closed(remaining);
                }
                claimed => trials.extend(claimed.and_then(Result::ok).flatten()),
            }
        }
        Admission::Open(trials)
    }

    /// Ends the cooldowns that a call was the trial of, or if it never got to try, lets the next call be.
    pub(crate) async fn end_trials(&self, route: &RouteId, trials: &[Cooling], tried: bool) {
        for cooling in trials {
            self.set_cooldown(&cooling.key(route), (!tried).then_some(Duration::ZERO)).await;
        }
    }

    pub(crate) async fn cool(&self, route: &RouteId, cooling: Cooling, period: Duration) {
        self.set_cooldown(&cooling.key(route), Some(period.min(LONGEST)).filter(|period| !period.is_zero())).await;
    }

    /// Skips a whole source for `period`, or with `None` ends that.
    pub async fn mark_source(&self, source: &str, period: Option<Duration>) {
        self.set_cooldown(&Cooling::Connection.key(&RouteId::new(source, "")), period).await;
    }

    /// Skips one route for `period`, or with `None` ends every cooldown that holds it back.
    pub async fn mark_route(&self, route: &RouteId, period: Option<Duration>) {
        match period {
            Some(period) => self.cool(route, Cooling::Route, period).await,
            None => self.end_trials(route, &Cooling::ALL, true).await,
        }
    }

    /// How much longer this process knows a route to be cooling down.
    pub fn cooling(&self, route: &RouteId) -> Option<Duration> {
        let until =
            |cooling: Cooling| decode::<Cooldown>(self.local.peek(&cooling.key(route)).as_deref()).ok().flatten();
        let latest = Cooling::ALL
            .into_iter()
            .filter(|_| !self.local.is_empty())
            .filter_map(until)
            .map(|cooldown| cooldown.until)
            .max()?;
        latest.checked_sub(now()).filter(|left| *left > 0).map(Duration::from_millis)
    }

    /// It is written here too, so that planning needs no round trip and an outage of the store forgets nothing.
    async fn set_cooldown(&self, key: &str, period: Option<Duration>) {
        let set = |cooldown: &mut Option<Cooldown>| {
            *cooldown = period.map(|period| Cooldown { until: now().saturating_add(millis(period)) })
        };
        let keep_for = period.unwrap_or_default().saturating_add(REMEMBERED);
        let _ = update(&self.local, key, keep_for, &set).await;
        if let Some(shared) = &self.shared {
            let _ = update(&**shared, key, keep_for, &set).await;
        }
    }
}
