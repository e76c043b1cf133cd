//! The `operator` key, and which operator a scenario runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use shakedown_ports::{GuardName, Policy, PolicyName};

use super::{
    Account, ClockKind, OperatorDeployment, Program, Scenario, ScenarioContext, find_deployment,
    install::DeploymentKeys, program, schema,
};
use crate::{
    backend::{Image, ImageRole},
    parse::{ParseError, Span, scalar::named},
    registry::Function,
};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map with policy, without or command")]
pub struct OperatorKeys {
    /// Which guards the built-in controllers have.
    #[serde(deserialize_with = "PolicyKey::deserialize")]
    #[schemars(with = "PolicyKey")]
    policy: PolicyName,
    /// Guards to switch off.
    #[serde(deserialize_with = "guards")]
    #[schemars(schema_with = "schema::guards")]
    without: BTreeSet<GuardName>,
    /// Your operator as a program, with its arguments.
    #[schemars(length(min = 1))]
    pub command: Option<Vec<String>>,
    /// Variables for the program. `$(NAME)` in its command is replaced, as in a pod.
    pub env: BTreeMap<String, String>,
    /// The program's clock. Without it, virtual wherever that can be had.
    pub(super) clock: Option<ClockKind>,
    /// The program runs as this Deployment's pods, with their arguments, variables, volumes, account and fate.
    pub(super) deployment: Option<DeploymentKeys>,
    /// With false, no Deployment under `manifests` is taken for the program's unless `deployment` names it.
    find_deployment: bool,
    /// RBAC judges its calls as this account's: NAME, or NAMESPACE/NAME.
    service_account: Option<String>,
    /// It may end on purpose, as one that has lost its lease does.
    pub may_exit: bool,
    /// Whether a member's preStop hook holds up its stop until the others can spare it.
    pub pre_stop_waits: Option<bool>,
    /// How long your operator may take to notice that there is work.
    #[serde(rename = "passInterval")]
    pub reconcile_interval: Span,
}

impl Default for OperatorKeys {
    fn default() -> Self {
        let reconcile_interval = Span(Duration::from_secs(10));
        Self {
            policy: PolicyName::default(),
            without: BTreeSet::new(),
            command: None,
            env: BTreeMap::new(),
            clock: None,
            deployment: None,
            find_deployment: true,
            service_account: None,
            may_exit: false,
            pre_stop_waits: None,
            reconcile_interval,
        }
    }
}

impl OperatorKeys {
    pub(super) fn policy(&self) -> Policy {
        Policy { name: self.policy, without: self.without.clone() }
    }

    pub(super) fn validate(&self) -> Result<(), ParseError> {
        self.command.iter().try_for_each(|command| program::validate_command(command))?;
        program::validate_variables(&self.env).map_err(|error| error.within("env"))?;
        let for_programs =
            [("env", !self.env.is_empty() && self.deployment.is_none()), ("clock", self.clock.is_some())];
        if let Some((key, _)) = for_programs.iter().find(|(_, is_set)| *is_set && self.command.is_none()) {
            return Err(ParseError::at(key, "it is for an operator that is a program").help("add `command`"));
        }
        if self.deployment.is_some() && self.service_account.is_some() {
            return Err(ParseError::at("serviceAccount", "with `deployment`, it runs as its pods' account")
                .help("take this out"));
        }
        self.reconcile_interval.require_length("passInterval")
    }
}

fn guards<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<GuardName>, D::Error> {
    struct Guard(GuardName);

    impl<'de> Deserialize<'de> for Guard {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            named(deserializer, |name| ScenarioContext::current().registry.guard(name).map(Self))
        }
    }

    Ok(Vec::<Guard>::deserialize(deserializer)?.into_iter().map(|guard| guard.0).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "PolicyName", rename_all = "camelCase")]
enum PolicyKey {
    /// None: the controllers with their known flaws.
    Upstream,
    /// All of them.
    Hardened,
}

/// A user's own operator.
#[derive(Clone)]
pub enum OperatorUnderTest {
    Function(Function),
    Program(Program),
    /// That of its Deployment, on kind.
    Image(Image),
}

impl Scenario {
    pub fn external_operator(&self) -> Option<OperatorUnderTest> {
        let function = || self.context.registry.operator.clone().map(OperatorUnderTest::Function);
        let image = || Some(OperatorUnderTest::Image(self.operator_deployments().into_iter().next()?.image));
        self.program().map(OperatorUnderTest::Program).or_else(image).or_else(function)
    }

    /// A program that is given flags or an account has been set up by hand, and stays outside the cluster.
    pub(super) fn find_deployment(&mut self) {
        let keys = &self.operator;
        let is_open = keys.find_deployment && keys.deployment.is_none() && keys.service_account.is_none();
        let command = keys.command.as_ref().filter(|words| is_open && !words.iter().any(|word| word.starts_with('-')));
        let found = command.and_then(|command| find_deployment::find(&self.manifests, command, &self.images));
        if let Some(found) = found.filter(|_| !self.is_on_real_clock()) {
            self.operator.deployment = Some(found);
        }
    }

    /// The name of its program's Deployment, if nothing but that one's rights points to it.
    pub fn guessed_deployment(&self) -> Option<&str> {
        self.operator.deployment.as_ref()?.guessed_name()
    }

    /// Those in whose pods its program runs, the one that it names first.
    pub fn operator_deployments(&self) -> Vec<OperatorDeployment> {
        self.operator.deployment.iter().flat_map(|keys| keys.resolve(&self.manifests)).flatten().collect()
    }

    /// That of an operator that runs in no pod.
    pub fn operator_account(&self) -> Option<Account> {
        Account::resolve(self.operator.service_account.as_ref()?, &self.manifests).ok()
    }

    pub(super) fn validate_install(&self) -> Result<(), ParseError> {
        let (keys, manifests) = (&self.operator, &self.manifests);
        keys.deployment
            .iter()
            .try_for_each(|one| one.resolve(manifests).map(drop))
            .map_err(|error| error.within("deployment"))?;
        let unlisted = self.operator_deployments().into_iter().find(|one| !self.lists_image(one.image.as_str()));
        if let Some(OperatorDeployment { image, .. }) = unlisted.filter(|_| keys.command.is_none()) {
            let help = format!("add `command`, or list {image} under `images` to run that on kind");
            return Err(ParseError::at("deployment", "nothing is to run in its pods").help(help));
        }
        let Some(account) = &keys.service_account else { return Ok(()) };
        if self.external_operator().is_none() {
            return Err(ParseError::at("serviceAccount", "it is for an operator of your own").help("add `command`"));
        }
        Account::resolve(account, manifests).map(drop).map_err(|error| error.within("serviceAccount"))
    }

    /// Its policy, with these guards on too.
    pub fn policy_with(&self, guards: &BTreeSet<GuardName>) -> Policy {
        self.policy.with(guards, self.context.registry.guards())
    }

    /// Whether its operator is a Rust function, which runs in this process.
    pub fn has_function(&self) -> bool {
        matches!(self.external_operator(), Some(OperatorUnderTest::Function(_)))
    }

    /// Whether any of the built-in controllers runs, so that the policy matters.
    pub fn has_controllers(&self) -> bool {
        self.systems.values().any(|system| system.has_controller())
    }

    /// Whether its seed decides a simulated run, as far as can be told before one.
    pub fn is_deterministic(&self) -> bool {
        !self.is_on_real_clock()
    }

    /// Whether there may be objects that none of its systems makes and manages. Steps may then name any pod, and the
    /// search cannot tell what a user's action means.
    pub fn has_unmanaged_objects(&self) -> bool {
        self.external_operator().is_some()
            || self.manifests.iter().next().is_some()
            || !self.assertions.is_empty()
            || self.systems.values().any(|system| !system.has_controller())
            || self.steps.iter().any(|step| step.action.key == "apply")
    }

    /// What its pods run on kind.
    pub fn image_roles(&self) -> impl Iterator<Item = ImageRole> {
        self.systems.values().filter_map(|system| system.image()).chain(self.images.iter().map(ImageRole::of_user))
    }
}
