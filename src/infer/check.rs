//! Infers a whole module. Each node states its constraints once; a call whose arguments are not known yet
//! waits until they are.

use std::collections::BTreeMap;

use super::coverage;
use super::local::{constructor_type, field_type};
use super::solver::{Conflict, Solver, substitute};
use crate::diagnostic::{Diagnostic, Result, bail, ensure, error, suggestion};
use crate::ir::{
    Arena, Call, Callee, Expr, ExprId, FuncType, Function, IdMap, IdSet, Module, Name, Op, Pattern,
    TensorType, Type, post_order,
};
use crate::tensor::DType;

pub fn check<'a>(arena: &'a Arena, module: &'a Module) -> Checker<'a> {
    let mut checker = Checker::new(arena, module);
    for nodes in callees_first(arena, module) {
        checker.check_function(&nodes);
    }
    checker
}

/// The nodes of each global function. A generic function must be done before its callers.
fn callees_first(arena: &Arena, module: &Module) -> Vec<Vec<ExprId>> {
    let (mut done, mut seen) = (Vec::new(), IdSet::default());
    let mut stack: Vec<_> = module.functions.values().rev().map(|&root| (root, None)).collect();
    while let Some((root, nodes)) = stack.pop() {
        if let Some(nodes) = nodes {
            done.push(nodes);
        } else if seen.insert(root) {
            let nodes = post_order(arena, &[root]);
            let callee = |id: &ExprId| match &arena[*id] {
                Expr::Global(name) => Some((*module.functions.get(name)?, None)),
                _ => None,
            };
            let callees: Vec<_> = nodes.iter().filter_map(callee).collect();
            stack.push((root, Some(nodes)));
            stack.extend(callees);
        }
    }
    done
}

pub struct Checker<'a> {
    pub arena: &'a Arena,
    module: &'a Module,
    pub solver: Solver,
    cells: IdMap<Type>,
    /// The nodes that were checked, in that order.
    pub order: Vec<ExprId>,
    /// The operator calls that have had to wait.
    pub waiting: Vec<ExprId>,
    pub errors: BTreeMap<ExprId, Diagnostic>,
}

impl<'a> Checker<'a> {
    fn new(arena: &'a Arena, module: &'a Module) -> Checker<'a> {
        let (order, waiting) = (Vec::new(), Vec::new());
        Checker {
            arena,
            module,
            solver: Solver::default(),
            cells: IdMap::default(),
            order,
            waiting,
            errors: BTreeMap::new(),
        }
    }

    fn check_function(&mut self, nodes: &[ExprId]) {
        // A `let` or `match` binds its variables as soon as its value is checked, before the code that uses them.
        let mut binders: IdMap<Vec<ExprId>> = IdMap::default();
        for &id in nodes {
            if let Expr::Let { value, .. } | Expr::Match { subject: value, .. } = self.arena[id] {
                binders.entry(value).or_default().push(id);
            }
        }
        for &id in nodes {
            self.order.push(id);
            self.attempt(id, Checker::check_node);
            for binder in binders.remove(&id).unwrap_or_default() {
                self.attempt(binder, Checker::bind_variables);
            }
            self.resume_woken();
        }
    }

    /// After an error the node's type stays open, so what depends on it waits and reports nothing.
    fn attempt(&mut self, id: ExprId, action: fn(&mut Self, ExprId) -> Result<()>) {
        if !self.errors.contains_key(&id)
            && let Err(cause) = action(self, id)
        {
            self.errors.insert(id, cause.at(self.arena.span(id)));
        }
    }

    fn resume_woken(&mut self) {
        while let Some(id) = self.solver.woken.pop() {
            self.attempt(id, Checker::check_node);
        }
    }

    /// The cell of a node, made from its annotations on first use.
    pub fn cell(&mut self, id: ExprId) -> Type {
        if let Some(cell) = self.cells.get(&id) {
            return cell.clone();
        }
        let ty = match &self.arena[id] {
            Expr::Var(var) => self.annotated(&var.annotation),
            Expr::Function(function) => {
                let params = function.params.iter().map(|&param| self.cell(param)).collect();
                let result = self.annotated(&function.result);
                Type::Func(FuncType { type_params: function.type_params.clone(), params, result }.into())
            }
            _ => self.solver.open(),
        };
        let cell = self.solver.cell(ty);
        self.cells.insert(id, cell.clone());
        cell
    }

    fn annotated(&mut self, annotation: &Option<Type>) -> Type {
        let ty = self.solver.import(annotation.as_ref().unwrap_or(&Type::Unknown(0)));
        self.solver.cell(ty)
    }

    pub fn resolved(&mut self, id: ExprId) -> Result<Type> {
        let cell = self.cell(id);
        self.solver.resolve(&cell)
    }

    fn outermost(&mut self, id: ExprId) -> Type {
        let cell = self.cell(id);
        self.solver.shallow(&cell)
    }

    /// `complain` gets the two types, written out.
    fn unify(&mut self, left: &Type, right: &Type, complain: &dyn Fn(Type, Type) -> String) -> Result<Type> {
        match self.solver.unify(left, right) {
            Ok(ty) => Ok(ty),
            Err(Conflict::Unbounded(cause)) => Err(cause),
            Err(Conflict::Mismatch) => {
                Err(Diagnostic::error(complain(self.solver.resolve(left)?, self.solver.resolve(right)?)))
            }
        }
    }

    fn require(
        &mut self,
        id: ExprId,
        needed: &Type,
        complain: &dyn Fn(Type, Type) -> String,
    ) -> Result<Type> {
        let cell = self.cell(id);
        self.unify(&cell, needed, complain)
    }

    fn set_type(&mut self, id: ExprId, ty: Type) -> Result<()> {
        let Some(cell) = self.cells.get(&id).cloned() else {
            self.cells.insert(id, self.solver.cell(ty));
            return Ok(());
        };
        let arena = self.arena;
        let complain =
            |gives, needed| format!("{} gives {gives}, but is used as {needed}", arena.describe(id));
        self.unify(&ty, &cell, &complain).map(drop)
    }

    fn check_node(&mut self, id: ExprId) -> Result<()> {
        let ty = match &self.arena[id] {
            Expr::Var(_) => self.cell(id),
            Expr::Global(name) => self.global_type(name)?,
            Expr::Constant(constant) => TensorType::of(&constant.value).into(),
            Expr::Constructor(name) => constructor_type(self.module, name)?,
            Expr::Call(call) => match &call.callee {
                Callee::Op(op) => return self.check_operator(id, op, call),
                Callee::Expr(callee) => self.call_type(*callee, &call.args)?,
                Callee::Opaque(_, result) => self.solver.import(result),
            },
            Expr::Tuple(fields) => Type::Tuple(fields.iter().map(|&field| self.cell(field)).collect()),
            &Expr::Field { tuple, index } => {
                let tuple = self.outermost(tuple);
                if matches!(tuple, Type::Unknown(_)) {
                    self.solver.wait_on(&tuple, id);
                    return Ok(());
                }
                field_type(&tuple, index).or_else(|_| field_type(&self.solver.resolve(&tuple)?, index))?
            }
            Expr::Let { body, .. } => self.cell(*body),
            &Expr::If { condition, then, otherwise } => {
                let complain = |is, _| format!("the condition of an `if` must be a bool scalar, but is {is}");
                self.require(condition, &Type::tensor(DType::Bool, []), &complain)?;
                self.join("the branches of this `if`", &[then, otherwise])?
            }
            Expr::Match { clauses, complete, .. } => {
                if *complete {
                    coverage::check(self.module, clauses)?;
                }
                self.join(
                    "the clauses of this `match`",
                    &clauses.iter().map(|clause| clause.body).collect::<Vec<_>>(),
                )?
            }
            Expr::Function(function) => return self.check_result(id, function),
            Expr::RefCreate(value) => Type::Ref(self.cell(*value).into()),
            Expr::RefRead(cell) => self.referent(*cell)?,
            &Expr::RefWrite { cell, value } => {
                let referent = self.referent(cell)?;
                self.require(value, &referent, &|is, holds| {
                    format!("cannot write {is} to a reference to {holds}")
                })?;
                Type::unit()
            }
        };
        self.set_type(id, ty)
    }

    /// A copy, so that a call with `?` does not widen the callee.
    fn global_type(&mut self, name: &Name) -> Result<Type> {
        let nearest = || suggestion(name, self.module.functions.keys().map(|known| &**known));
        let function =
            self.module.functions.get(name).ok_or_else(|| error!("@{name} is not defined{}", nearest()))?;
        self.resolved(*function)
    }

    fn check_operator(&mut self, id: ExprId, op: Op, call: &Call) -> Result<()> {
        let arena = self.arena;
        let args: Vec<_> = call.args.iter().map(|&arg| self.resolved(arg)).collect::<Result<_>>()?;
        let constants: Vec<_> = call.args.iter().map(|&arg| arena.as_constant(arg)).collect();
        let relation = op.relate(&args, &constants, &call.attrs)?;
        if args.iter().filter(|arg| self.solver.wait_on(arg, id)).count() > 0 {
            self.waiting.push(id);
        }
        for (index, implied) in relation.implied {
            let arg = call.args[index];
            self.require(arg, &implied, &|is, needed| {
                format!("{op}: {} must be {needed}, but is {is}", arena.describe(arg))
            })?;
        }
        relation.result.map_or(Ok(()), |result| self.set_type(id, result))
    }

    fn call_type(&mut self, callee: ExprId, args: &[ExprId]) -> Result<Type> {
        let arena = self.arena;
        let name = || arena.describe(callee);
        let func = match self.outermost(callee) {
            Type::Func(func) => self.solver.instantiate(&func)?,
            open @ Type::Unknown(_) => {
                let params = args.iter().map(|_| self.solver.open()).collect();
                let func = FuncType { type_params: Vec::new(), params, result: self.solver.open() };
                self.unify(&open, &Type::Func(func.clone().into()), &|_, _| String::new())?;
                func
            }
            other => bail!("{} is {}, which cannot be called", name(), self.solver.resolve(&other)?),
        };
        let count = func.params.len();
        ensure!(
            count == args.len(),
            "{} takes {count} argument{}, but got {}",
            name(),
            if count == 1 { "" } else { "s" },
            args.len()
        );
        for (position, (param, &arg)) in (1..).zip(func.params.iter().zip(args)) {
            // A copy, so that a parameter with `?` does not widen the argument.
            let arg = self.resolved(arg)?;
            self.unify(param, &arg, &|takes, is| {
                format!("argument {position} of {} must be {takes}, but is {is}", name())
            })?;
        }
        Ok(func.result)
    }

    fn check_result(&mut self, id: ExprId, function: &Function) -> Result<()> {
        let Type::Func(func) = self.outermost(id) else { return Ok(()) };
        let body = match self.outermost(function.body) {
            Type::Func(returned) if !returned.type_params.is_empty() => {
                Type::Func(self.solver.instantiate(&returned)?.into())
            }
            _ => self.cell(function.body),
        };
        let mut last = function.body;
        while let Expr::Let { body, .. } = self.arena[last] {
            last = body;
        }
        let place = self.arena.span(last).filter(|_| self.arena.as_var(last).is_none());
        let complain =
            |declared, gives| format!("the function must return {declared}, but its body gives {gives}");
        self.unify(&func.result, &body, &complain).map(drop).map_err(|cause| cause.at(place))
    }

    fn join(&mut self, what: &str, branches: &[ExprId]) -> Result<Type> {
        let mut joined = self.solver.open();
        for &branch in branches {
            joined = self.require(branch, &joined, &|this, first| {
                format!("{what} give different types: {first} and {this}")
            })?;
        }
        Ok(joined)
    }

    fn referent(&mut self, cell: ExprId) -> Result<Type> {
        let referent = self.solver.open();
        self.require(cell, &Type::Ref(referent.clone().into()), &|is, _| {
            format!("expected a reference, found {is}")
        })?;
        Ok(referent)
    }

    fn bind_variables(&mut self, id: ExprId) -> Result<()> {
        let arena = self.arena;
        match &arena[id] {
            &Expr::Let { var, value, .. } => {
                let value = self.cell(value);
                let complain = |declared, is| {
                    format!("{} must be {declared}, but its value is {is}", arena.describe(var))
                };
                self.require(var, &value, &complain).map(drop).map_err(|cause| cause.at(arena.span(var)))
            }
            Expr::Match { subject, clauses, .. } => {
                let subject = self.cell(*subject);
                clauses.iter().try_for_each(|clause| self.bind_pattern(&clause.pattern, &subject))
            }
            _ => Ok(()),
        }
    }

    fn bind_pattern(&mut self, pattern: &Pattern, matched: &Type) -> Result<()> {
        let complain = |pattern, value| format!("a pattern for {pattern} cannot match {value}");
        let (whole, part_types, parts) = match pattern {
            Pattern::Wildcard => return Ok(()),
            Pattern::Var(var) => return self.require(*var, matched, &complain).map(drop),
            Pattern::Tuple(parts) => {
                let fields: Vec<_> = parts.iter().map(|_| self.solver.open()).collect();
                (Type::Tuple(fields.as_slice().into()), fields, parts)
            }
            Pattern::Constructor(name, parts) => {
                let (def, made) =
                    self.module.constructor(name).ok_or_else(|| error!("unknown constructor `{name}`"))?;
                let count = made.fields.len();
                ensure!(
                    count == parts.len(),
                    "`{name}` has {count} fields, but its pattern has {}",
                    parts.len()
                );
                let args: Vec<_> = def.params.iter().map(|_| self.solver.open()).collect();
                let fields = made.fields.iter().map(|field| substitute(field, &def.params, &args)).collect();
                (Type::Data(def.name.clone(), args.into()), fields, parts)
            }
        };
        self.unify(&whole, matched, &complain)?;
        parts.iter().zip(&part_types).try_for_each(|(part, ty)| self.bind_pattern(part, ty))
    }

    /// Gives a type to a node whose cell is open, and goes on with what waited for it.
    pub fn settle(&mut self, id: ExprId, ty: &Type) {
        let cell = self.cell(id);
        // The cell is open and `ty` has none in it, so this cannot fail.
        let _ = self.solver.unify(&cell, ty);
        self.resume_woken();
    }

    pub fn is_open(&mut self, id: ExprId) -> bool {
        matches!(self.outermost(id), Type::Unknown(_))
    }

    /// The type of a node, if all of it is known.
    pub fn known(&mut self, id: ExprId) -> Option<Type> {
        self.resolved(id).ok().filter(|ty| !has_hole(ty))
    }
}

pub fn has_hole(ty: &Type) -> bool {
    ty.contains(&|part| matches!(part, Type::Unknown(_)))
}
