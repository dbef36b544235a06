//! Works out the pattern that the statements describe.

use rustc_hash::FxHashMap;

use super::library;
use super::syntax::{Form, Function, Statement, Term};
use super::value::{Builtin, LIST_ITEMS, Make, Value};
use crate::diagnostic::{Result, bail, ensure, error, suggestion};
use crate::ir::AttrValue;
use crate::limits;
use crate::ops;
use crate::rewrite::pattern::part::{Part, PartId, Parts, Pattern};

/// The root is what the text returns; or else the variable `pattern`, unless a bare pattern follows it; or
/// else the last pattern that it names; or else the result of its last function that needs no arguments.
pub fn pattern<'a>(statements: &'a [Statement<'a>]) -> Result<Pattern> {
    let mut reader = Reader { scopes: vec![Scope::default()], ..Reader::default() };
    let maker = statements.iter().rev().find_map(|statement| match statement {
        Statement::Def(_, function) if function.params.iter().all(|(_, default)| default.is_some()) => {
            Some(function)
        }
        _ => None,
    });
    let root = match (reader.body(statements, 0)?, maker) {
        (Some(root), _) => root,
        (None, Some(function)) => reader.call_function(function, 0, Vec::new())?,
        (None, None) if statements.iter().any(|statement| matches!(statement, Statement::Def(..))) => {
            bail!("each function here needs arguments; add a line that calls one")
        }
        (None, None) => {
            bail!("there is no pattern here; write one, such as `is_op(\"nn.relu\")(wildcard())`")
        }
    };
    Ok(Pattern { root: root.pattern()?, parts: reader.parts, names: Vec::new() })
}

type Argument<'a> = (Option<&'a str>, Value<'a>);

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    names: FxHashMap<&'a str, Value<'a>>,
    /// The pattern that a body without `return` stands for, and whether it was named `pattern`.
    latest: Option<(PartId, bool)>,
}

#[derive(Default)]
struct Reader<'a> {
    parts: Parts,
    scopes: Vec<Scope<'a>>,
    depth: usize,
    steps: usize,
}

impl<'a> Reader<'a> {
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        ensure!(
            self.steps <= limits::PATTERN_STEPS,
            "the pattern takes more than {} steps to build",
            limits::PATTERN_STEPS
        );
        ensure!(
            self.depth <= limits::PATTERN_NESTING,
            "calls are nested more than {} levels deep",
            limits::PATTERN_NESTING
        );
        Ok(())
    }

    fn body(&mut self, statements: &'a [Statement<'a>], scope: usize) -> Result<Option<Value<'a>>> {
        let returned = self.block(statements, scope)?;
        Ok(returned.or(self.scopes[scope].latest.map(|(part, _)| Value::Pattern(part))))
    }

    /// Gives the value of a `return`, if one is reached.
    fn block(&mut self, statements: &'a [Statement<'a>], scope: usize) -> Result<Option<Value<'a>>> {
        self.depth += 1;
        self.spend(1 + statements.len())?;
        let returned = statements.iter().find_map(|statement| self.statement(statement, scope).transpose());
        self.depth -= 1;
        returned.transpose()
    }

    fn statement(&mut self, statement: &'a Statement<'a>, scope: usize) -> Result<Option<Value<'a>>> {
        match statement {
            Statement::Return(term) => return self.term(term, scope).map(Some),
            Statement::Unreadable(fault) => return Err(fault.clone()),
            Statement::Term(term) => {
                if let Value::Pattern(part) = self.term(term, scope)? {
                    self.scopes[scope].latest = Some((part, false));
                }
            }
            Statement::Assign(targets, term) => {
                let value = self.term(term, scope)?;
                self.spend(targets.len() * value.size())?;
                targets.iter().try_for_each(|target| self.assign(target, value.clone(), scope))?;
            }
            Statement::Def(name, function) => {
                _ = self.scopes[scope].names.insert(name, Value::Function(function, scope))
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.term(condition, scope)?.is_true();
                return self.block(if holds { then } else { otherwise }, scope);
            }
            Statement::For(target, items, body) => {
                for item in self.items(items, scope)? {
                    self.assign(target, item, scope)?;
                    if let Some(returned) = self.block(body, scope)? {
                        return Ok(Some(returned));
                    }
                }
            }
        }
        Ok(None)
    }

    fn assign(&mut self, target: &'a Term<'a>, value: Value<'a>, scope: usize) -> Result<()> {
        match &target.form {
            // `self.x` is just `x`.
            &Form::Name(name) | &Form::Member(_, name) => {
                let scope = &mut self.scopes[scope];
                if let Value::Pattern(part) = value
                    && (name == "pattern" || !matches!(scope.latest, Some((_, true))))
                {
                    scope.latest = Some((part, name == "pattern"));
                }
                scope.names.insert(name, value);
                Ok(())
            }
            Form::List(targets) => {
                let items = value.items().map_err(|cause| cause.at(target.at))?;
                if items.len() != targets.len() {
                    return Err(
                        error!("{} names are given {} values", targets.len(), items.len()).at(target.at)
                    );
                }
                targets
                    .iter()
                    .zip(items)
                    .try_for_each(|(target, item)| self.assign(target, item.clone(), scope))
            }
            _ => Err(error!("only a name can be assigned to").at(target.at)),
        }
    }

    fn visible(&self, scope: usize) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(self.scopes.get(scope), |scope| self.scopes.get(scope.parent?))
    }

    fn find(&self, name: &str, scope: usize) -> Option<Value<'a>> {
        self.visible(scope).find_map(|scope| scope.names.get(name)).cloned().or_else(|| library::global(name))
    }

    fn nearest_name(&self, name: &str, scope: usize) -> String {
        let own = self.visible(scope).flat_map(|scope| scope.names.keys().copied());
        suggestion(name, own.chain(library::FUNCTIONS.iter().map(|builtin| builtin.name)))
    }

    fn new_scope(&mut self, parent: usize) -> usize {
        self.scopes.push(Scope { parent: Some(parent), ..Scope::default() });
        self.scopes.len() - 1
    }

    fn term(&mut self, term: &'a Term<'a>, scope: usize) -> Result<Value<'a>> {
        self.depth += 1;
        let value = self.spend(1).and_then(|()| self.form(&term.form, scope));
        self.depth -= 1;
        value
            .and_then(|value| self.spend(value.size() - 1).map(|()| value))
            .map_err(|cause| cause.at(term.at))
    }

    fn items(&mut self, term: &'a Term<'a>, scope: usize) -> Result<Vec<Value<'a>>> {
        Ok(self.term(term, scope)?.items().map_err(|cause| cause.at(term.at))?.to_vec())
    }

    /// One value, or those of a `*list`.
    fn spread(&mut self, term: &'a Term<'a>, scope: usize) -> Result<Vec<Value<'a>>> {
        match &term.form {
            Form::Spread(list) => self.items(list, scope),
            _ => Ok(vec![self.term(term, scope)?]),
        }
    }

    fn form(&mut self, form: &'a Form<'a>, scope: usize) -> Result<Value<'a>> {
        match form {
            Form::Literal(value) => Ok(Value::Plain(value.clone())),
            Form::Name(name) => self
                .find(name, scope)
                .ok_or_else(|| error!("unknown name `{name}`{}", self.nearest_name(name, scope))),
            Form::Member(owner, name) => self.member(owner, name, scope),
            Form::Call(callee, args) => self.call_term(callee, args, scope),
            Form::List(terms) => {
                let mut items = Vec::new();
                for term in terms {
                    items.extend(self.spread(term, scope)?);
                }
                Value::list(items)
            }
            Form::Dict(entries) => self.dict(entries, scope),
            Form::Spread(_) => bail!("`*` belongs in a call or a list"),
            Form::Not(term) => Ok(Value::Plain((!self.term(term, scope)?.is_true()).into())),
            Form::Binary(operator, operands) => self.binary(operator, operands, scope),
            Form::Choice(terms) => {
                let holds = self.term(&terms[1], scope)?.is_true();
                self.term(&terms[if holds { 0 } else { 2 }], scope)
            }
            Form::Comprehension(terms) => self.comprehension(terms, scope),
            Form::Lambda(function) => Ok(Value::Function(function, scope)),
        }
    }

    fn dict(&mut self, entries: &'a [(Term<'a>, Term<'a>)], scope: usize) -> Result<Value<'a>> {
        let entry = |(key, value): &'a (Term, Term)| {
            let name = self.term(key, scope)?.str().map_err(|cause| cause.at(key.at))?.to_string();
            Ok((name.into(), self.term(value, scope)?.data().map_err(|cause| cause.at(value.at))?))
        };
        entries.iter().map(entry).collect::<Result<_>>().map(Value::Dict)
    }

    fn comprehension(&mut self, [item, target, items]: &'a [Term<'a>; 3], scope: usize) -> Result<Value<'a>> {
        let inner = self.new_scope(scope);
        let mut results = Vec::new();
        for value in self.items(items, scope)? {
            self.assign(target, value, inner)?;
            results.push(self.term(item, inner)?);
        }
        Value::list(results)
    }

    fn member(&mut self, owner: &'a Term<'a>, name: &'a str, scope: usize) -> Result<Value<'a>> {
        let owner = match owner.form {
            Form::Name(prefix) => self.find(prefix, scope).unwrap_or(Value::Module(prefix)),
            _ => self.term(owner, scope)?,
        };
        match owner {
            Value::Module("self") => {
                self.find(name, scope).ok_or_else(|| error!("`self.{name}` has not been set"))
            }
            Value::Module(_) => Ok(library::global(name).unwrap_or(Value::Module(name))),
            Value::Pattern(part) => match library::METHODS.iter().find(|method| method.name == name) {
                Some(method) => Ok(Value::Builtin(method, Some(part))),
                None => {
                    let nearest = suggestion(name, library::METHODS.iter().map(|method| method.name));
                    bail!("a pattern has no method `{name}`{nearest}")
                }
            },
            other => Err(other.is_not(&format!("a pattern before `.{name}`"))),
        }
    }

    fn binary(
        &mut self,
        operator: &str,
        [left, right]: &'a [Term<'a>; 2],
        scope: usize,
    ) -> Result<Value<'a>> {
        let left = self.term(left, scope)?;
        match operator {
            "and" | "or" if left.is_true() == (operator == "or") => Ok(left),
            "and" | "or" => self.term(right, scope),
            _ => {
                let right = self.term(right, scope)?;
                self.combine(operator, &left, &right)
            }
        }
    }

    fn combine(&mut self, operator: &str, left: &Value<'a>, right: &Value<'a>) -> Result<Value<'a>> {
        let op = match (operator, left) {
            ("==", _) => return Ok(Value::Plain(left.equals(right).into())),
            ("in", _) => return Ok(Value::Plain(right.items()?.iter().any(|item| item.equals(left)).into())),
            ("[", _) => {
                let (items, index) = (left.items()?, right.int()?);
                let position = usize::try_from(if index < 0 { index + items.len() as i64 } else { index });
                let item = position.ok().and_then(|position| items.get(position));
                return item.cloned().ok_or_else(|| error!("a list of {} has no item {index}", items.len()));
            }
            ("+", Value::List(items)) => return Value::list([items, right.items()?].concat()),
            ("*", Value::List(items)) => {
                let length = (items.len() as i64).saturating_mul(right.int()?).clamp(0, LIST_ITEMS as i64);
                return Value::list(items.iter().cycle().take(length as usize).cloned().collect());
            }
            ("+", Value::Plain(AttrValue::Str(text))) => {
                self.spend(text.len() + right.str()?.len())?;
                return Ok(Value::Plain(format!("{text}{}", right.str()?).into()));
            }
            ("|", _) => return self.add(Part::Either(left.pattern()?, right.pattern()?)),
            ("+", _) => "add",
            ("-", _) => "subtract",
            ("*", _) => "multiply",
            _ => "divide",
        };
        let callee = self.parts.add(Part::Op(ops::get(op)?))?;
        self.add(Part::Call { callee, args: Some(vec![left.pattern()?, right.pattern()?]) })
    }

    fn add(&mut self, part: Part) -> Result<Value<'a>> {
        self.parts.add(part).map(Value::Pattern)
    }

    fn call_term(
        &mut self,
        callee: &'a Term<'a>,
        terms: &'a [(Option<&'a str>, Term<'a>)],
        scope: usize,
    ) -> Result<Value<'a>> {
        let callee = self.term(callee, scope)?;
        let mut args = Vec::new();
        for (keyword, term) in terms {
            for value in self.spread(term, scope)? {
                // Checked here as well as in `call`, so that the error points at the argument.
                if matches!(callee, Value::Pattern(_)) && !value.is_none() {
                    value.pattern().map_err(|cause| cause.at(term.at))?;
                }
                args.push((*keyword, value));
            }
        }
        self.call(callee, args)
    }

    fn call(&mut self, callee: Value<'a>, mut args: Vec<Argument<'a>>) -> Result<Value<'a>> {
        match callee {
            Value::Pattern(callee) => {
                if let Some(keyword) = args.iter().find_map(|(keyword, _)| *keyword) {
                    bail!("a call in a pattern takes no keywords; use `.has_attr({{\"{keyword}\": …}})`");
                }
                let args = match &args[..] {
                    [(_, only)] if only.is_none() => None,
                    _ => Some(args.iter().map(|(_, arg)| arg.pattern()).collect::<Result<_>>()?),
                };
                self.add(Part::Call { callee, args })
            }
            Value::Builtin(builtin, receiver) => {
                args.splice(..0, receiver.map(|part| (None, Value::Pattern(part))));
                self.call_builtin(builtin, args)
            }
            Value::Function(function, scope) => self.call_function(function, scope, args),
            Value::Module(name) => bail!("unknown function `{name}`{}", self.nearest_name(name, 0)),
            other => Err(other.is_not("a pattern or a function to call")),
        }
    }

    fn call_builtin(&mut self, builtin: &Builtin, args: Vec<Argument<'a>>) -> Result<Value<'a>> {
        let names: Vec<_> = builtin.params.iter().map(|param| param.trim_end_matches('?')).collect();
        let given = arrange(&names, args).map_err(|cause| cause.about(builtin.name))?;
        let complete = |(value, param): (Option<Value<'a>>, &&str)| {
            value
                .or(param.ends_with('?').then_some(Value::NONE))
                .ok_or_else(|| error!("{}: `{param}` is missing", builtin.name))
        };
        let args = given.into_iter().zip(builtin.params).map(complete).collect::<Result<Vec<_>>>()?;
        match builtin.make {
            Make::Part(make) => make(&mut self.parts, &args).and_then(|part| self.add(part)),
            Make::Value(make) => make(&args),
            Make::Optional => {
                self.depth += 1;
                self.spend(1)?;
                let extended = self.call(args[1].clone(), vec![(None, args[0].clone())])?;
                self.depth -= 1;
                self.combine("|", &args[0], &extended)
            }
        }
    }

    fn call_function(
        &mut self,
        function: &'a Function<'a>,
        outer: usize,
        args: Vec<Argument<'a>>,
    ) -> Result<Value<'a>> {
        self.spend(function.params.len())?;
        let names: Vec<_> = function.params.iter().map(|(name, _)| *name).collect();
        let scope = self.new_scope(outer);
        for (value, (name, default)) in arrange(&names, args)?.into_iter().zip(&function.params) {
            let value = match (value, default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.term(default, outer)?,
                (None, None) => bail!("the argument `{name}` is missing"),
            };
            self.scopes[scope].names.insert(name, value);
        }
        Ok(self.body(&function.body, scope)?.unwrap_or(Value::NONE))
    }
}

/// The arguments in the order of `params`.
fn arrange<'a>(params: &[&str], args: Vec<Argument<'a>>) -> Result<Vec<Option<Value<'a>>>> {
    ensure!(args.len() <= params.len(), "too many arguments; expected ({})", params.join(", "));
    let mut slots = vec![None; params.len()];
    for (position, (keyword, value)) in args.into_iter().enumerate() {
        let slot = match keyword {
            None => position,
            Some(keyword) => params.iter().position(|param| *param == keyword).ok_or_else(|| {
                error!("there is no argument `{keyword}`{}", suggestion(keyword, params.iter().copied()))
            })?,
        };
        ensure!(slots[slot].replace(value).is_none(), "`{}` is given twice", params[slot]);
    }
    Ok(slots)
}
