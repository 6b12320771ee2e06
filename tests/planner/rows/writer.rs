//! Writing rows into a table as engines do: partitioned, and with metrics of varying detail.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use iceberg_manifest::*;

use super::cell::{Cell, TYPES, ticks_per_day};
use super::naive::apply;
use super::statistics::{java_summary, with_metrics};
use crate::support::*;

pub(super) const NAMES: [&str; 2] = ["a", "b"];

pub(super) type Row = Vec<Cell>;

/// A column, and a few values that its rows and the filters on it gather around.
pub(super) struct Source {
    pub(super) now: Type,
    before: Type,
    required: bool,
    /// For the type before and the type now.
    anchors: [Vec<Cell>; 2],
    /// What filters may apply to it: the identity, and perhaps others.
    pub(super) terms: Vec<Transform>,
}

impl Source {
    fn random(rng: &mut Rng) -> Self {
        let (now, before) = pick(rng, &TYPES);
        let (now, before): (Type, Type) = (now.parse().unwrap(), before.parse().unwrap());
        let mut old = Vec::new();
        while old.len() < 3 {
            let cell = Cell::random(rng, &before);
            old.extend(cell.promoted(&before, &now).map(|_| cell));
        }
        let mut new = Vec::from_iter(old.iter().filter_map(|cell| cell.promoted(&before, &now)));
        new.extend([(); 2].map(|()| Cell::random(rng, &now)));
        Self {
            now,
            before,
            required: rng.u8(..5) == 0,
            anchors: [old, new],
            terms: vec![Transform::Identity; 6],
        }
    }

    fn type_in(&self, era: usize) -> &Type {
        [&self.before, &self.now][era]
    }

    pub(super) fn literal(&self, rng: &mut Rng) -> Cell {
        pick(rng, &self.anchors[1]).near(rng, &self.now)
    }

    fn cell(&self, rng: &mut Rng, era: usize) -> Cell {
        let (anchor, of) = (pick(rng, &self.anchors[era]), self.type_in(era));
        match (rng.u8(..7), of) {
            (0, _) if !self.required => Cell::Null,
            (1, Type::Float | Type::Double) => Cell::Real(pick(rng, &[f64::NAN, -f64::NAN])),
            _ => Some(anchor.near(rng, of))
                .filter(|cell| cell.promoted(of, &self.now).is_some())
                .unwrap_or(anchor),
        }
    }

    /// A transform that the column can have both before and after its promotion.
    fn transform(&self, rng: &mut Rng) -> Transform {
        use Transform::*;
        loop {
            let (count, width) =
                (pick(rng, &[1, 3, 16, i32::MAX as u32]), pick(rng, &[1, 2, 3, 10]));
            let transform = pick(
                rng,
                &[
                    Identity,
                    Bucket(count),
                    Truncate(width),
                    Truncate(width),
                    Year,
                    Month,
                    Day,
                    Hour,
                    Hour,
                    Void,
                ],
            );
            let changes = matches!(transform, Identity | Bucket(_))
                && ticks_per_day(&self.before) != ticks_per_day(&self.now);
            if !changes && transform.result_type(&self.before).is_some() {
                return transform;
            }
        }
    }
}

/// What the files of a table are like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// Several rows each, and any of the metrics and quirks that writers have.
    Any,
    /// One row each, with exact metrics.
    ExactMetrics,
    /// No metrics, and partitioned by the identity of every column that can be.
    Identity,
}

/// A table, and the rows of each of its files as they read now.
pub(super) struct Written {
    pub(super) builder: TableBuilder,
    pub(super) sources: Vec<Source>,
    pub(super) files: BTreeMap<String, Vec<Row>>,
    rows_per_manifest: Range<usize>,
}

impl Written {
    /// Two commits, between which the columns are promoted and the spec changes.
    pub(super) fn random(rng: &mut Rng, layout: Layout) -> Self {
        Self::with_rows(rng, layout, 1..8)
    }

    pub(super) fn with_rows(
        rng: &mut Rng,
        layout: Layout,
        rows_per_manifest: Range<usize>,
    ) -> Self {
        let suits = |source: &Source| {
            layout != Layout::Identity
                || ticks_per_day(&source.before) == ticks_per_day(&source.now)
        };
        let sources =
            std::iter::repeat_with(|| Source::random(rng)).filter(suits).take(2).collect();
        let mut this = Self {
            builder: TableBuilder::new(V3, "a int"),
            sources,
            files: BTreeMap::new(),
            rows_per_manifest,
        };
        for era in 0..2 {
            let column = |(source, name): (&Source, &str)| {
                format!("{name}{} {}", if source.required { "!" } else { "" }, source.type_in(era))
            };
            let columns = Vec::from_iter(this.sources.iter().zip(NAMES).map(column));
            let field = |_| {
                let column = rng.usize(..NAMES.len());
                format!("{} {}", this.sources[column].transform(rng), NAMES[column])
            };
            let fields = match layout {
                Layout::Identity => "identity a, identity b".into(),
                _ => Vec::from_iter((0..=era).map(field)).join(", "),
            };
            println!("{columns:?} by {fields}");
            this.builder.evolve(&columns.join("; ")).partition_by(&fields);
            (0..3).for_each(|_| this.add_manifest(rng, era, layout));
            this.builder.commit();
            for (source, id) in this.sources.iter_mut().zip(1..).filter(|_| layout == Layout::Any) {
                let fields = this.builder.spec.fields().iter().filter(|it| it.source_id() == id);
                let transforms =
                    fields.map(|it| it.transform().clone()).chain([source.transform(rng)]);
                source.terms.extend(transforms.filter(|it| *it != Transform::Void));
            }
        }
        this
    }

    /// Commits vectors that each take the first row of a file.
    pub(super) fn delete_some_rows(&mut self, rng: &mut Rng) {
        let (table, spec) = (self.builder.table(), self.builder.spec.clone());
        for task in plan(table.scan().threads(1)).iter().filter(|_| rng.u8(..4) == 0) {
            let (file, path) = (task.data_file(), task.data_file().file_path());
            self.files.get_mut(path).unwrap().remove(0);
            let is_current = file.spec_id() == Some(spec.id());
            self.builder.spec = table.metadata().spec(file.spec_id().unwrap()).unwrap().clone();
            let schema = table.metadata().schema(if is_current { 2 } else { 1 }).unwrap();
            self.builder.schema = schema.clone();
            let deletes = vector(&format!("{path}.puffin"), 4, path);
            self.builder.add([deletes.with_partition(file.partition().iter())]);
        }
        (self.builder.spec, self.builder.schema) =
            (spec, table.metadata().current_schema().clone());
        self.builder.commit();
    }

    fn add_manifest(&mut self, rng: &mut Rng, era: usize, layout: Layout) {
        let types = Vec::from_iter(self.sources.iter().map(|source| source.type_in(era).clone()));
        let quirk = if layout == Layout::Any { pick(rng, &QUIRKS) } else { Quirk::None };
        let mut groups: Vec<(Vec<Option<Value<'static>>>, Vec<Row>)> = Vec::new();
        for _ in 0..rng.usize(self.rows_per_manifest.clone()) {
            let row: Row = self.sources.iter().map(|source| source.cell(rng, era)).collect();
            let Some(tuple) = partition(&self.builder.spec, &row, &types, quirk) else { continue };
            // Only the latest files take more rows, so that many rows make many files.
            let mut open = groups.iter_mut().rev().take(7).filter(|group| group.1.len() < 3);
            match open.find(|group| group.0 == tuple && layout == Layout::Any) {
                Some(group) => group.1.push(row),
                None => groups.push((tuple, vec![row])),
            }
        }
        let mut files = Vec::new();
        for (tuple, rows) in &groups {
            let path = self.files.len().to_string();
            let file = DataFile::new(path.clone(), FileFormat::Parquet, rows.len() as i64, 900);
            let file = file.with_partition(tuple.clone());
            files.push(match layout {
                Layout::Identity => file,
                // Only its upper bound shows that a row is in too low a partition.
                _ => with_metrics(
                    rng,
                    file,
                    rows,
                    &types,
                    layout == Layout::Any && quirk != Quirk::OneTooLow,
                ),
            });
            let read = |row: &Row| {
                let cells = row.iter().zip(&types).zip(&self.sources);
                cells.map(|((cell, of), source)| cell.promoted(of, &source.now).unwrap()).collect()
            };
            self.files.insert(path, rows.iter().map(read).collect());
        }
        self.builder.add(files);
        let fields = self.builder.spec.fields().len();
        if layout == Layout::Any && rng.bool() {
            let summary =
                |place: usize| java_summary(groups.iter().map(|group| group.0[place].clone()));
            self.builder.relist(|manifest| manifest.with_partitions((0..fields).map(summary)));
        }
    }
}

/// How some writers have departed from the spec's time transforms before 1970.
#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    OneTooHigh,
    /// For the last tick of a partition's first second.
    OneTooLow,
}

const QUIRKS: [Quirk; 4] = [Quirk::None, Quirk::None, Quirk::OneTooHigh, Quirk::OneTooLow];

/// A row's tuple, unless truncating a decimal gives it too many digits.
fn partition(
    spec: &PartitionSpec,
    row: &Row,
    types: &[Type],
    quirk: Quirk,
) -> Option<Vec<Option<Value<'static>>>> {
    use Transform::*;
    let value = |field: &PartitionField| {
        let (column, transform) = (field.source_id() as usize - 1, field.transform());
        let (cell, of) = (&row[column], &types[column]);
        let mut result = apply(transform, cell, of);
        if let (Year | Month | Day | Hour, &Cell::Whole(ticks @ ..0), &Cell::Whole(exact)) =
            (transform, cell, &result)
        {
            let second = ticks_per_day(of).unwrap() / 86_400;
            match quirk {
                Quirk::OneTooHigh
                    if (transform, of) != (&Day, &Type::Date) && exact >= i32::MIN.into() =>
                {
                    result = Cell::Whole(exact + 1)
                }
                Quirk::OneTooLow if second > 0 && (ticks + 1) % second == 0 => {
                    result = apply(transform, &Cell::Whole(ticks - second), of);
                }
                _ => {}
            }
        }
        match (&result, transform.result_type(of).unwrap()) {
            (Cell::Whole(n), Type::Decimal { precision, .. })
                if n.abs() >= 10_i128.pow(precision.into()) =>
            {
                None
            }
            (_, result_type) => Some(result.value(&result_type)),
        }
    };
    spec.fields().iter().map(value).collect()
}
