//! The planner of one snapshot.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemarouter_catalog::{Slot, Snapshot};
use schemarouter_contract::{Contract, FieldPath, Health, Problem, ProblemKind, Status, text};

use crate::mapped::{self, Glossary};
use crate::question::Question;
use crate::raw::{Profiles, Raw};
use crate::{Choice, Menu, Plan, Request, Sample};

/// The longest question or query, in characters.
pub const MAX_QUESTION_CHARS: usize = 4096;
pub(crate) const MAX_CALLS: usize = 32;

/// Refuses an empty or overlong question or query.
pub fn check_length(text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() {
        return Err(ProblemKind::Usage.because("the question is empty; say what you want to know"));
    }
    if text.chars().nth(MAX_QUESTION_CHARS).is_some() {
        return Err(ProblemKind::Usage
            .because(format!("the question is over the limit of {MAX_QUESTION_CHARS} characters; shorten it")));
    }
    Ok(())
}

/// Plans against one snapshot. The same snapshot, health and request give the same plan.
pub struct Planner {
    snapshot: Arc<Snapshot>,
    glossary: OnceLock<Glossary>,
    profiles: OnceLock<Profiles>,
}

impl Planner {
    /// A planner for `snapshot`. What it derives from each route is worked out on first use.
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self { snapshot, glossary: OnceLock::new(), profiles: OnceLock::new() }
    }

    /// The snapshot that it plans against.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    /// Derives now what questions will need, so that the first ones do not wait for it.
    pub fn warm(&self) {
        self.snapshot.warm();
        self.glossary();
        self.profiles().warm(&self.snapshot);
    }

    /// Plans over reads alone. `health` orders equivalent routes and never changes the meaning.
    pub fn plan(&self, request: &Request, health: &dyn Fn(&Contract) -> Health) -> Result<Plan, Problem> {
        let mut plan = self.held_to_evidence(self.plan_by_either(request, health)?, request);
        plan.warnings.extend(self.slips(&plan, request));
        Ok(plan)
    }

    /// The names in `request` that name nothing.
    fn slips(&self, plan: &Plan, request: &Request) -> Vec<String> {
        let sources =
            || self.snapshot.contracts().iter().flat_map(|contract| [&contract.source.name, &contract.source.provider]);
        let contracts = || {
            plan.calls.iter().filter_map(|call| Some(self.snapshot.contract(self.snapshot.slot_of(&call.route).ok()?)))
        };
        let parameters = || {
            let concepts = contracts().flat_map(|contract| &contract.inputs).map(|input| &input.concept.name);
            concepts.chain(contracts().flat_map(|contract| &contract.parameters).map(|parameter| &parameter.name))
        };
        let preferred =
            request.prefer.iter().filter(|name| !sources().any(|own| text::same_words(own, name))).map(|name| {
                format!(
                    "there is no source or provider `{name}` to prefer; {}",
                    text::did_you_mean(name, sources().collect::<BTreeSet<_>>())
                )
            });
        let unplaced =
            request.arguments.keys().filter(|name| plan.unused.contains(name) && parameters().all(|own| own != *name));
        let unplaced =
            unplaced.map(|name| format!("there is no parameter `{name}`; {}", text::did_you_mean(name, parameters())));
        preferred.chain(unplaced).collect()
    }

    fn held_to_evidence(&self, plan: Plan, request: &Request) -> Plan {
        match plan.calls.iter().find_map(|call| request.unmet_evidence(call, &self.snapshot)) {
            Some(lacking) => Plan { explanation: plan.explanation, ..Plan::no_route(lacking) },
            None => plan,
        }
    }

    fn plan_by_either(&self, request: &Request, health: &dyn Fn(&Contract) -> Health) -> Result<Plan, Problem> {
        let question = self.read(request)?;
        let by_concept = Some(self.glossary()).filter(|glossary| !glossary.is_empty());
        let Some(mapped) =
            by_concept.and_then(|glossary| mapped::plan(&self.snapshot, glossary, &question, request, health))
        else {
            return self.raw(&question, request, &[])?.plan(health);
        };
        // "Title" may be a mapped concept while the question is about an unmapped source's titles.
        if !mapped.plan.unused.is_empty() || (mapped.suppliers.is_empty() && mapped.plan.status == Status::NoRoute) {
            let raw = self.raw(&question, request, &mapped.suppliers)?.plan(health)?;
            if raw.status == Status::Ok {
                return Ok(raw);
            }
        }
        Ok(mapped.plan)
    }

    /// What a decision backend may choose from for a request that is planned on raw documents.
    pub fn menu(&self, request: &Request) -> Result<Menu, Problem> {
        self.raw(&self.read(request)?, request, &[])?.menu()
    }

    /// The plan that follows a backend's `choice`. It fails if any of it is not on the request's menu.
    pub fn plan_as_chosen(
        &self,
        request: &Request,
        choice: &Choice,
        health: &dyn Fn(&Contract) -> Health,
    ) -> Result<Plan, Problem> {
        let plan = self.raw(&self.read(request)?, request, &[])?.plan_as_chosen(choice, health)?;
        Ok(self.held_to_evidence(plan, request))
    }

    /// The fields of a route that best match `query`, for showing beside a search result.
    pub fn likeliest_fields(&self, slot: Slot, query: &str, count: usize) -> Result<Vec<FieldPath>, Problem> {
        let request = Request::new(query);
        Ok(Raw::words_only(&self.snapshot, self.profiles(), &self.read(&request)?, &request)
            .likeliest_fields(slot, count))
    }

    /// The features of every ranked route, and of the fields of `route`, from which the weights are fitted.
    pub fn sample(&self, request: &Request, route: Option<Slot>) -> Result<Sample, Problem> {
        self.raw(&self.read(request)?, request, &[])?.sample(route)
    }

    pub(crate) fn glossary(&self) -> &Glossary {
        self.glossary.get_or_init(|| Glossary::build(&self.snapshot))
    }

    fn profiles(&self) -> &Profiles {
        self.profiles.get_or_init(|| Profiles::new(&self.snapshot))
    }

    fn raw<'a>(
        &'a self,
        question: &'a Question<'a>,
        request: &'a Request,
        leave_out: &[Slot],
    ) -> Result<Raw<'a>, Problem> {
        Raw::rank(&self.snapshot, self.profiles(), question, request, leave_out)
    }

    fn read<'a>(&self, request: &'a Request) -> Result<Question<'a>, Problem> {
        check_length(&request.question)?;
        if !(1..=MAX_CALLS).contains(&request.max_calls) {
            return Err(ProblemKind::Usage
                .because(format!("`max_calls` is {}; give a number from 1 to {MAX_CALLS}", request.max_calls)));
        }
        let today = request.now.unwrap_or(Timestamp::UNIX_EPOCH).to_zoned_datetime(TimeZone::UTC).date();
        Ok(Question::read(&request.question, today, &self.snapshot.vocabulary().units))
    }
}
