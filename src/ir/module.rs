//! A module, and the types of its nodes.

use std::collections::BTreeMap;

use super::{Arena, ExprId, IdMap, Name, TensorType, Type};
use crate::diagnostic::{Result, bail};

/// Named roots in an arena.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// Each is an `Expr::Function`. TVM prints them in this order, by name.
    pub functions: BTreeMap<Name, ExprId>,
    pub type_defs: Vec<TypeDef>,
}

/// `type List[A] { Cons(A, List[A]), Nil }`
#[derive(Clone, Debug, PartialEq)]
pub struct TypeDef {
    pub name: Name,
    pub params: Vec<Name>,
    pub constructors: Vec<Constructor>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constructor {
    pub name: Name,
    pub fields: Vec<Type>,
}

impl Module {
    /// The function that a run starts from: `@main`, or the only one.
    pub fn entry(&self) -> Result<ExprId> {
        match (self.functions.get("main"), self.functions.values().next()) {
            (Some(&main), _) => Ok(main),
            (None, Some(&only)) if self.functions.len() == 1 => Ok(only),
            _ => bail!("the module has no @main to run"),
        }
    }

    pub fn roots(&self) -> Vec<ExprId> {
        self.functions.values().copied().collect()
    }

    pub fn constructor(&self, name: &str) -> Option<(&TypeDef, &Constructor)> {
        self.type_defs.iter().find_map(|def| Some((def, def.constructors.iter().find(|c| *c.name == *name)?)))
    }
}

/// The type of each node in one stage.
pub type Types = IdMap<Type>;

/// A type-checked stage, for those who only read it.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub arena: &'a Arena,
    pub module: &'a Module,
    pub types: &'a Types,
}

impl<'a> Typed<'a> {
    pub fn tensor_type(&self, id: ExprId) -> Option<&'a TensorType> {
        self.types.get(&id)?.as_tensor()
    }

    /// An error at the first node of a dtype that can only be viewed.
    pub fn check_computable(&self) -> Result<()> {
        let refusals = self.types.iter().filter_map(|(&id, ty)| Some((id, ty.check_computable().err()?)));
        refusals.min_by_key(|&(id, _)| id).map_or(Ok(()), |(id, cause)| Err(cause.at(self.arena.span(id))))
    }
}
