//! `peers egg|egglog FILE ROUNDS [fold]` saturates a workload on one thread, and prints the seconds, classes, nodes
//! and cost. With `fold`, constants fold, and the smallest form of the one term is extracted.
use egg::{define_language, merge_option, Analysis, AstSize, ConditionalApplier, DidMerge, EGraph, Extractor};
use egg::{Id, Pattern, Rewrite, Runner, SimpleScheduler, Subst, Symbol, Var};
use egglog::CommandOutput;
use std::collections::HashSet;
use std::error::Error;
use std::time::{Duration, Instant};

// egglog's own command uses it, and egg gains from it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

define_language! {
    enum Math {
        "Add" = Add([Id; 2]),
        "Sub" = Sub([Id; 2]),
        "Mul" = Mul([Id; 2]),
        "Div" = Div([Id; 2]),
        "Pow" = Pow([Id; 2]),
        "D" = D([Id; 2]),
        "I" = I([Id; 2]),
        "T" = T(Id),
        "Ln" = Ln(Id),
        "Sqrt" = Sqrt(Id),
        "Sin" = Sin(Id),
        "Cos" = Cos(Id),
        Number(i32),
        Name(Symbol),
    }
}

#[derive(Default)]
struct Folding;

impl Analysis<Math> for Folding {
    type Data = Option<i32>;

    fn make(egraph: &mut EGraph<Math, Self>, node: &Math, _id: Id) -> Self::Data {
        match *node {
            Math::Number(value) => Some(value),
            Math::Add([a, b]) => Some(egraph[a].data? + egraph[b].data?),
            Math::Mul([a, b]) => Some(egraph[a].data? * egraph[b].data?),
            _ => None,
        }
    }

    fn merge(&mut self, into: &mut Self::Data, from: Self::Data) -> DidMerge {
        merge_option(into, from, |_, _| DidMerge(false, false))
    }

    fn modify(egraph: &mut EGraph<Math, Self>, id: Id) {
        if let Some(value) = egraph[id].data {
            let number = egraph.add(Math::Number(value));
            egraph.union(id, number);
        }
    }
}

type Outcome = Result<(Duration, usize, usize, usize), Box<dyn Error>>;

/// Each line of `text` is a term or a rule, which may end in `if` and the variables that must be constants.
fn run_egg<A>(text: &str, rounds: usize, extracts: bool, is_constant: fn(&A::Data) -> bool) -> Outcome
where
    A: Analysis<Math> + Default + 'static,
{
    let mut runner = Runner::<Math, A>::default()
        .with_scheduler(SimpleScheduler)
        .with_iter_limit(rounds)
        .with_node_limit(usize::MAX)
        .with_time_limit(Duration::MAX);
    let mut rules = Vec::new();
    for line in text.lines() {
        let Some((left, right)) = line.split_once(" => ") else {
            runner = runner.with_expr(&line.parse()?);
            continue;
        };
        let left: Pattern<Math> = left.parse()?;
        rules.push(if let Some((right, constants)) = right.split_once(" if ") {
            let constants = constants.split(' ').map(str::parse).collect::<Result<Vec<Var>, _>>()?;
            let condition = move |egraph: &mut EGraph<Math, A>, _: Id, vars: &Subst| {
                constants.iter().all(|&var| is_constant(&egraph[vars[var]].data))
            };
            Rewrite::new(line, left, ConditionalApplier { condition, applier: right.parse::<Pattern<Math>>()? })?
        } else {
            Rewrite::new(line, left, right.parse::<Pattern<Math>>()?)?
        });
    }
    let start = Instant::now();
    let Runner { egraph, roots, .. } = runner.run(&rules);
    let cost = if extracts { Extractor::new(&egraph, AstSize).find_best(roots[0]).0 } else { 0 };
    Ok((start.elapsed(), egraph.number_of_classes(), egraph.total_number_of_nodes(), cost))
}

/// The second line of `program` is its first term.
fn run_egglog(program: &str, rounds: usize, extracts: bool) -> Outcome {
    let mut egraph = egglog::EGraph::new(1);
    egraph.parse_and_run_program(None, program)?;
    let mut commands = format!("(run {rounds})");
    if extracts {
        commands += &format!("(extract {})", program.lines().nth(1).ok_or("there is no term")?);
    }
    let start = Instant::now();
    let outputs = egraph.parse_and_run_program(None, &commands)?;
    let elapsed = start.elapsed();
    let cost = if let Some(CommandOutput::ExtractBest(_, cost, _)) = outputs.last() { *cost as usize } else { 0 };
    let mut classes = HashSet::new();
    for name in egraph.get_function_names() {
        egraph.constructor_enodes(&name, |node| classes.extend([node.eclass]))?;
    }
    Ok((elapsed, classes.len(), egraph.num_tuples(), cost))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, engine, path, rounds, rest @ ..] = &arguments[..] else {
        return Err("usage: peers egg|egglog FILE ROUNDS [fold]".into());
    };
    let (text, rounds, folds) = (std::fs::read_to_string(path)?, rounds.parse()?, !rest.is_empty());
    let (time, classes, nodes, cost) = match (engine.as_str(), folds) {
        ("egg", true) => run_egg::<Folding>(&text, rounds, true, Option::is_some),
        ("egg", false) => run_egg::<()>(&text, rounds, false, |_| false),
        _ => run_egglog(&text, rounds, folds),
    }?;
    println!("{} {classes} {nodes} {cost}", time.as_secs_f64());
    Ok(())
}
