//! Eta expansion: `f` becomes `fn (%x) { f(%x) }`.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Result, error};
use crate::ir::{Expr, ExprId, Function, Module, Name, Type};
use crate::passes::Settings;
use crate::rewrite::{Builder, Fix, Remark, transform};

pub fn eta_expand(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let (constructors, globals) = (settings.flag("expand_constructor"), settings.flag("expand_global_var"));
    let mut result = module.clone();
    for root in result.functions.values_mut() {
        // All uses of one name in a function share one wrapper.
        let mut wrappers = FxHashMap::<Expr, ExprId>::default();
        *root = transform(b, *root, "expand", &mut |b, old, new, _| {
            let callee = b.callee(new);
            let mut children = b[new].children();
            for (position, child) in children.iter_mut().enumerate() {
                let expands = match b[*child] {
                    Expr::Constructor(_) => constructors && (position > 0 || callee.is_none()),
                    Expr::Global(_) => globals,
                    _ => false,
                };
                if expands {
                    let name = b[*child].clone();
                    b.remark(Remark::applied(old, format!("Wrapped {} in a function.", b.describe(*child))));
                    *child = wrappers.get(&name).copied().map_or_else(|| wrap(b, module, *child), Ok)?;
                    wrappers.insert(name, *child);
                }
            }
            Ok(b.with_children(new, &children))
        })?;
    }
    if !constructors && !globals {
        let fix = Fix::set_option("Expand global functions", "expand_global_var", true);
        b.remark(
            Remark::missed(None, "Neither expand_constructor nor expand_global_var is set.").with_fix(fix),
        );
    } else if result == *module {
        b.remark(Remark::missed(
            None,
            "Nothing of the chosen kinds is here. A constructor that is called at once needs no wrapper.",
        ));
    }
    Ok(result)
}

fn wrap(b: &mut Builder, module: &Module, name: ExprId) -> Result<ExprId> {
    let (param_types, like) =
        signature(b, module, name).ok_or_else(|| error!("{} is not defined", b.describe(name)))?;
    b.begin("expand", &[name]);
    let params: Vec<_> = param_types.into_iter().map(|ty| b.var("eta_expand_param", ty)).collect();
    let body = b.apply(name, &params);
    Ok(b.function(Function { params, body, ..like }))
}

/// The types of the parameters, and a function with the right type parameters, result and attributes.
fn signature(b: &Builder, module: &Module, name: ExprId) -> Option<(Vec<Option<Type>>, Function)> {
    match &b[name] {
        Expr::Global(global) => {
            let function = b.as_function(*module.functions.get(global)?)?;
            Some((function.params.iter().map(|&param| b.ty(param).ok()).collect(), Function::clone(function)))
        }
        Expr::Constructor(constructor) => {
            let (def, constructor) = module.constructor(constructor)?;
            // TVM calls every type parameter `A`, which is unambiguous only if there is one.
            let rename = |param: &Name| if def.params.len() == 1 { "A".into() } else { param.clone() };
            let type_params: Vec<_> = def.params.iter().map(rename).collect();
            let result =
                Some(Type::Data(def.name.clone(), type_params.iter().cloned().map(Type::Param).collect()));
            let fields = constructor.fields.iter().map(|field| Some(rename_params(field, &rename)));
            Some((fields.collect(), Function { type_params, result, ..Function::new(Vec::new(), name) }))
        }
        _ => None,
    }
}

fn rename_params(ty: &Type, rename: &dyn Fn(&Name) -> Name) -> Type {
    match ty {
        Type::Param(param) => Type::Param(rename(param)),
        _ => ty.map_parts(&mut |part| rename_params(part, rename)),
    }
}
