//! Operator fusion, and its inverse.

mod graph;
mod groups;
mod remarks;
mod rewrite;

use crate::diagnostic::{Result, ensure};
use crate::ir::Module;
use crate::passes::ties::warn_of_ties;
use crate::passes::{OptionDef, OptionKind, PassDef, Settings};
use crate::rewrite::{Builder, Copier, Remark, map_functions, transform};

pub static PASSES: &[PassDef] = &[
    PassDef::new("FuseOps", fuse_ops)
        .summary("Groups operator calls into primitive functions, each of which TVM compiles to one kernel.")
        .python(|step| {
            let target = |most: &str| format!("tvm.target.Target(\"opencl -max_function_args={most}\")");
            Ok(step.in_context("max_depth").in_context("link_params").in_scope("max_function_args", target))
        })
        .options(&[
            OptionDef::new(
                "fuse_opt_level",
                OptionKind::Int,
                "-1",
                "With 0, each call gets a function of its own.",
            ),
            OptionDef::new(
                "max_depth",
                OptionKind::Int,
                "256",
                "The most nodes in one group (`relay.FuseOps.max_depth`).",
            ),
            OptionDef::new(
                "max_function_args",
                OptionKind::Int,
                "0",
                "The target's limit on a kernel's arguments, results included; 0 for none.",
            ),
            OptionDef::new(
                "link_params",
                OptionKind::Bool,
                "False",
                "Keeps constants inside the functions (`relay.FuseOps.link_params`).",
            ),
        ]),
    PassDef::new("DefuseOps", defuse_ops)
        .summary("Replaces each call of a function literal by the function's body."),
];

fn fuse_ops(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let count = |name| {
        ensure!(settings.int(name) >= 0, "`{name}` must not be negative");
        Ok(usize::try_from(settings.int(name)).unwrap_or(usize::MAX))
    };
    let limits = groups::Limits { nodes: count("max_depth")?, args: count("max_function_args")? };
    let enabled = settings.int("fuse_opt_level") != 0;
    if !enabled {
        b.remark(remarks::disabled());
    }
    let result = map_functions(b, module, &mut |b, root| {
        let graph = graph::Graph::new(b, root);
        let mut groups = groups::Groups::new(&graph, limits);
        if enabled {
            groups.fuse();
            remarks::explain(b, &graph, &groups);
        }
        rewrite::outline_groups(b, &graph, &groups, settings.flag("link_params"))
    })?;
    warn_of_ties(b, module, &result);
    Ok(result)
}

fn defuse_ops(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    let mut copier = Copier::new("defuse");
    let result = map_functions(b, module, &mut |b, root| {
        transform(b, root, "defuse", &mut |b, old, new, _| {
            let Some(function) = b.callee(new).filter(|&callee| b.as_function(callee).is_some()) else {
                return Ok(new);
            };
            b.remark(Remark::applied(
                old,
                format!("Put the body of {} in place of its call.", b.describe(function)),
            ));
            copier.inline_call(b, new)
        })
    })?;
    warn_of_ties(b, module, &result);
    if result == *module {
        b.remark(Remark::missed(
            None,
            "No function literal is called here, so there is nothing to take apart.",
        ));
    }
    Ok(result)
}
