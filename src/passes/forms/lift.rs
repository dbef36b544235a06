//! Lambda lifting. A function that captures variables becomes a global that takes them and returns it.

use crate::diagnostic::{Result, bail};
use crate::ir::{
    Expr, ExprId, Function, IdMap, Module, Name, Type, attrs, free_vars, let_bindings, post_order,
};
use crate::passes::Settings;
use crate::passes::ties::warn_of_ties;
use crate::rewrite::{Builder, Copier, Remark, list_in_words, map_functions, transform_where};

pub fn lambda_lift(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    let mut lifter = Lifter { module, lifted: Vec::new(), copier: Copier::new("lift"), next_number: 0 };
    let mut result = map_functions(b, module, &mut |b, root| lifter.lift_all(b, root))?;
    if lifter.lifted.is_empty() {
        b.remark(Remark::missed(
            None,
            "There is no local function to lift. Primitive functions stay where they are.",
        ));
    }
    result.functions.extend(lifter.lifted);
    warn_of_ties(b, module, &result);
    Ok(result)
}

struct Lifter<'a> {
    module: &'a Module,
    lifted: Vec<(Name, ExprId)>,
    copier: Copier,
    next_number: usize,
}

impl Lifter<'_> {
    /// Inner functions go first, so an outer one also captures what they need.
    fn lift_all(&mut self, b: &mut Builder, root: ExprId) -> Result<ExprId> {
        let bindings = let_bindings(b, &post_order(b, &[root]));
        let names: IdMap<ExprId> = bindings.into_iter().map(|(var, value)| (value, var)).collect();
        let is_primitive =
            |b: &Builder, id| b.as_function(id).is_some_and(|function| function.is_primitive());
        transform_where(b, root, "lift", &|b, id| !is_primitive(b, id), &mut |b, old, new, _| {
            let stays = old == root || b.as_function(old).is_none() || is_primitive(b, old);
            if stays { Ok(new) } else { self.lift(b, old, new, names.get(&old).copied()) }
        })
    }

    fn new_name(&mut self) -> Name {
        loop {
            let name = format!("lifted_name{}", self.next_number);
            self.next_number += 1;
            if !self.module.functions.contains_key(&*name) {
                return name.into();
            }
        }
    }

    /// Gives what stands in place of `function`. `own_var` is the variable by which it may call itself.
    fn lift(
        &mut self,
        b: &mut Builder,
        old: ExprId,
        function: ExprId,
        own_var: Option<ExprId>,
    ) -> Result<ExprId> {
        let name = self.new_name();
        let captured: Vec<_> =
            free_vars(b, function).into_iter().filter(|&var| Some(var) != own_var).collect();
        let mut params = Vec::new();
        for &var in &captured {
            params.push(b.var(&b.describe(var)[1..], Some(b.ty(var)?)));
        }
        let global = b.add(Expr::Global(name.clone()));
        let closure =
            |b: &mut Builder, args: &[ExprId]| if args.is_empty() { global } else { b.apply(global, args) };

        let mut replacements: IdMap<_> = captured.iter().copied().zip(params.iter().copied()).collect();
        replacements.extend(own_var.map(|var| (var, closure(b, &params))));
        let copy = self.copier.copy(b, function, replacements)?;
        let mut definition = match b.as_function(copy) {
            Some(plain) if captured.is_empty() => Function::clone(plain),
            Some(_) => {
                Function { attrs: attrs![Closure = 1], result: b.ty(old).ok(), ..Function::new(params, copy) }
            }
            None => bail!("{} is not a function", b.describe(copy)),
        };
        definition.type_params.splice(..0, free_type_params(b, copy));
        b.begin("lift", &[old]);
        self.lifted.push((name.clone(), b.function(definition)));

        let captures = list_in_words(&captured.iter().map(|&var| b.describe(var)).collect::<Vec<_>>());
        let captures = if captured.is_empty() {
            String::new()
        } else {
            format!(", which takes {captures} and returns it")
        };
        b.remark(Remark::applied(old, format!("Lifted this function to @{name}{captures}.")));
        let replacement = closure(b, &captured);
        b.set_type(replacement, b.ty(old)?);
        Ok(replacement)
    }
}

/// The type parameters of enclosing functions that the annotations under `root` mention.
fn free_type_params(b: &Builder, root: ExprId) -> Vec<Name> {
    fn collect(ty: &Type, used: &mut Vec<Name>, bound: &mut Vec<Name>) {
        match ty {
            Type::Param(name) if !used.contains(name) => used.push(name.clone()),
            Type::Func(func) => bound.extend(func.type_params.iter().cloned()),
            _ => {}
        }
        ty.parts().for_each(|part| collect(part, used, bound));
    }
    let (mut used, mut bound) = (Vec::new(), Vec::new());
    for id in post_order(b, &[root]) {
        let annotation = match &b[id] {
            Expr::Var(var) => &var.annotation,
            Expr::Function(function) => {
                bound.extend(function.type_params.iter().cloned());
                &function.result
            }
            _ => &None,
        };
        annotation.iter().for_each(|ty| collect(ty, &mut used, &mut bound));
    }
    used.retain(|name| !bound.contains(name));
    used
}
