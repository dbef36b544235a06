//! The definition of an operator: arguments, attributes, type relation, reference evaluation and properties.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::{AttrDef, Class, EvalCall, Evaluated, Fusion, Relation, Role, TypeCall};
use crate::diagnostic::{Result, bail, ensure, error, suggestion};
use crate::ir::{Attrs, Type};
use crate::tensor::{Tensor, Value};

/// An operator is a handle to its definition.
pub type Op = &'static OpDef;

#[derive(Clone, Copy)]
enum Evaluator {
    Missing,
    Tensor(fn(&EvalCall) -> Result<Tensor>),
    Value(fn(&EvalCall) -> Result<Value>),
}

/// ```text
/// OpDef::new("nn.leaky_relu", &["data"], same_as_first)
///     .summary("`data` where it is positive, else `alpha * data`.")
///     .attrs("relay.attrs.LeakyReluAttrs", &[AttrDef::float("alpha", 0.25)])
///     .fusion(Fusion::Elementwise)
///     .eval(leaky_relu)
/// ```
#[derive(Clone, Copy)]
pub struct OpDef {
    pub name: &'static str,
    pub summary: &'static str,
    /// TVM's names for the arguments.
    pub args: &'static [&'static str],
    /// TVM's type key for the attributes, as in `meta[relay.attrs.…]`; empty if there are none.
    pub attrs_key: &'static str,
    /// In the order that TVM prints them.
    pub attrs: &'static [AttrDef],
    /// Stock TVM reads these attributes only from `meta[…]`, never as keywords.
    pub attrs_need_meta: bool,
    pub fusion: Fusion,
    /// Gives its argument unchanged, even a reference or a function.
    pub is_identity: bool,
    pub class: Class,
    /// How many spatial axes a convolution, pool or resize works along.
    pub spatial_rank: usize,
    /// Of TVM's QNN dialect, which has to be lowered before TVM can compile it.
    pub is_quantized: bool,
    /// The operator that computes on floats what this one computes on quantized integers.
    pub float_form: Option<&'static str>,
    /// The operator that takes as attributes what this one takes as arguments.
    pub static_form: Option<&'static str>,
    roles: &'static [Role],
    relation: fn(&TypeCall) -> Result<Type>,
    evaluator: Evaluator,
}

impl OpDef {
    pub const fn new(
        name: &'static str,
        args: &'static [&'static str],
        relation: fn(&TypeCall) -> Result<Type>,
    ) -> OpDef {
        OpDef {
            name,
            summary: "",
            args,
            attrs_key: "",
            attrs: &[],
            attrs_need_meta: false,
            fusion: Fusion::Opaque,
            is_identity: false,
            class: Class::Other,
            spatial_rank: 0,
            is_quantized: false,
            float_form: None,
            static_form: None,
            roles: &[],
            relation,
            evaluator: Evaluator::Missing,
        }
    }

    pub const fn summary(self, summary: &'static str) -> OpDef {
        OpDef { summary, ..self }
    }

    pub const fn attrs(self, attrs_key: &'static str, attrs: &'static [AttrDef]) -> OpDef {
        OpDef { attrs_key, attrs, ..self }
    }

    pub const fn attrs_need_meta(self) -> OpDef {
        OpDef { attrs_need_meta: true, ..self }
    }

    pub const fn fusion(self, fusion: Fusion) -> OpDef {
        OpDef { fusion, ..self }
    }

    pub const fn class(self, class: Class) -> OpDef {
        OpDef { class, ..self }
    }

    pub const fn spatial(self, spatial_rank: usize) -> OpDef {
        OpDef { spatial_rank, ..self }
    }

    /// The roles of the leading arguments. The rest are data.
    pub const fn roles(self, roles: &'static [Role]) -> OpDef {
        assert!(roles.len() <= self.args.len());
        OpDef { roles, ..self }
    }

    /// `roles` tells where the scales and zero points are.
    pub const fn quantized(self, roles: &'static [Role]) -> OpDef {
        OpDef { is_quantized: true, ..self.roles(roles) }
    }

    pub const fn float_form(self, name: &'static str) -> OpDef {
        OpDef { float_form: Some(name), ..self }
    }

    pub const fn static_form(self, name: &'static str) -> OpDef {
        OpDef { static_form: Some(name), ..self }
    }

    pub const fn eval(self, evaluate: fn(&EvalCall) -> Result<Tensor>) -> OpDef {
        OpDef { evaluator: Evaluator::Tensor(evaluate), ..self }
    }

    /// For an operator that can give a tuple.
    pub const fn eval_value(self, evaluate: fn(&EvalCall) -> Result<Value>) -> OpDef {
        OpDef { evaluator: Evaluator::Value(evaluate), ..self }
    }

    pub const fn identity(self) -> OpDef {
        OpDef { is_identity: true, ..self.eval_value(|call| Ok(call.args[0].clone())) }
    }

    pub fn role(&self, argument: usize) -> Role {
        self.roles.get(argument).copied().unwrap_or(Role::Data)
    }

    pub fn is_dynamic(&self) -> bool {
        self.static_form.is_some()
    }

    /// The attributes that TVM has too.
    pub fn public_attrs(&self) -> impl Iterator<Item = &'static AttrDef> + use<> {
        self.attrs.iter().filter(|attr| !attr.is_internal)
    }

    pub fn attr(&self, name: &str) -> Result<&'static AttrDef> {
        self.attrs.iter().find(|attr| attr.name == name).ok_or_else(|| {
            let nearest = suggestion(name, self.public_attrs().map(|attr| attr.name));
            error!("{} has no attribute `{name}`{nearest}", self.name)
        })
    }

    /// All of this operator's attributes: those given, checked, and the defaults for the rest.
    pub fn complete_attrs(&self, given: &Attrs) -> Result<Attrs> {
        for (name, _) in given.iter() {
            self.attr(name)?;
        }
        let complete = |attr: &AttrDef| {
            let value = match given.find(attr.name) {
                Some(value) => attr.check(value),
                None => {
                    attr.default_value().ok_or_else(|| error!("the attribute `{}` is missing", attr.name))
                }
            };
            Ok((attr.name.into(), value.map_err(|cause| cause.about(self.name))?))
        };
        self.attrs.iter().map(complete).collect::<Result<Attrs>>().map(|attrs| attrs.declared_by(self.name))
    }

    /// Applies the type relation. `constants` holds the value of each argument that is a constant.
    pub fn relate(&self, args: &[Type], constants: &[Option<&Tensor>], attrs: &Attrs) -> Result<Relation> {
        ensure!(
            args.len() == self.args.len(),
            "{} takes {} argument{} ({}), but got {}",
            self.name,
            self.args.len(),
            if self.args.len() == 1 { "" } else { "s" },
            self.args.join(", "),
            args.len()
        );
        TypeCall::new(self, args, constants, attrs)
            .solve(self.relation)
            .map_err(|cause| cause.about(self.name))
    }

    /// The reference evaluation. It first applies the type relation to the real shapes, so an evaluator may
    /// rely on all that the relation checks, even where the program's types have `?`.
    pub fn evaluate(&self, args: &[Value], attrs: &Attrs) -> Result<Evaluated> {
        let types: Vec<_> = args.iter().map(Type::of).collect();
        let constants: Vec<_> = args.iter().map(|arg| arg.tensor().ok()).collect();
        let Some(result) = self.relate(&types, &constants, attrs)?.result else {
            bail!("{}: the type of the result is not known", self.name);
        };
        types
            .iter()
            .chain([&result])
            .try_for_each(Type::check_computable)
            .map_err(|cause| cause.about(self.name))?;
        let call = EvalCall::new(self, args, attrs, result);
        let value = match self.evaluator {
            Evaluator::Tensor(evaluate) => evaluate(&call).map(Value::Tensor),
            Evaluator::Value(evaluate) => evaluate(&call),
            Evaluator::Missing => Err(error!("this operator can be viewed and rewritten, but not run")),
        };
        Ok(Evaluated { value: value.map_err(|cause| cause.about(self.name))?, hazard: call.into_hazard() })
    }
}

impl PartialEq for OpDef {
    fn eq(&self, other: &OpDef) -> bool {
        self.name == other.name
    }
}

impl Eq for OpDef {}

impl Hash for OpDef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl AsRef<str> for OpDef {
    fn as_ref(&self) -> &str {
        self.name
    }
}

impl fmt::Display for OpDef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for OpDef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
