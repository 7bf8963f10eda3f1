//! Dates and periods, counted from a clock that is passed in.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::{Span, Timestamp};

use super::amounts;
use super::tokens::{Token, word};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Which side of a period a question means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edge {
    From,
    Until,
    During,
}

/// Whole days, both included, or one instant.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Period {
    pub first: Date,
    pub last: Date,
    pub instant: Option<Timestamp>,
    pub edge: Edge,
    /// Its length as the question gave it: "the next 14 days".
    pub length: Option<(i64, &'static str)>,
    /// Whether it was counted from today.
    pub relative: bool,
}

impl Period {
    fn days(first: Date, last: Date) -> Self {
        Self { first, last, instant: None, edge: Edge::During, length: None, relative: false }
    }

    fn relative(first: Date, last: Date) -> Self {
        Self { relative: true, ..Self::days(first, last) }
    }
}

/// The period that starts at token `at`, and how many tokens it takes.
pub(super) fn period_at(tokens: &[Token<'_>], at: usize, today: Date) -> Option<(Period, usize)> {
    let ahead = |count: usize| word(tokens, at + count);
    let back = |count: usize| at.checked_sub(count).map_or("", |at| word(tokens, at));
    let (mut period, length) = iso(tokens.get(at).filter(|token| !token.quoted)?.text)
        .map(|period| (period, 1))
        .or_else(|| written(tokens, at, today))
        .or_else(|| counted([ahead(0), ahead(1), ahead(2)], today))?;
    let cue = if back(1) == "the" { back(2) } else { back(1) };
    let opened_by_between = (2..8).any(|count| back(count) == "between");
    period.edge = match cue {
        "since" | "after" | "between" | "starting" | ">" | ">=" => Edge::From,
        // "Orders from last week" are those of that week.
        "from" if !period.relative || matches!(ahead(length), "to" | "until" | "onwards") => Edge::From,
        "until" | "till" | "to" | "before" | "through" | "by" | "ending" | "<" | "<=" | "–" | "-" => Edge::Until,
        "and" if opened_by_between => Edge::Until,
        _ if matches!(ahead(length), "to" | "until" | "through" | "–" | "onwards") => Edge::From,
        _ => Edge::During,
    };
    match (cue, period.first == period.last) {
        ("before", false) => period.last = period.first,
        ("after", false) => period.first = period.last.tomorrow().ok()?,
        _ => {}
    }
    Some((period, length))
}

fn iso(text: &str) -> Option<Period> {
    if text.len() < 7 || text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    if let Ok(first) =
        format!("{text}-01").parse::<Date>().map_err(drop).and_then(|d| (text.len() == 7).then_some(d).ok_or(()))
    {
        return Some(Period::days(first, first.last_of_month()));
    }
    let day: Date = text.get(..10)?.parse().ok()?;
    let instant = match text.len() {
        10 => None,
        _ => Some(text.parse().or_else(|_| format!("{text}Z").parse()).ok()?),
    };
    Some(Period { instant, ..Period::days(day, day) })
}

/// "15 March 2024", "March 15, 2024", "March 2024", "in March" or "in 2024".
fn written(tokens: &[Token<'_>], at: usize, today: Date) -> Option<(Period, usize)> {
    let ahead = |count: usize| word(tokens, at + count);
    let month_named = |word: &str| {
        MONTHS
            .iter()
            .zip(1..)
            .find(|(name, _)| word.len() >= 3 && name.starts_with(word) && (word.len() <= 4 || word == **name))
            .map(|(_, number)| number)
    };
    let day = |word: &str| {
        ["st", "nd", "rd", "th", ""]
            .iter()
            .find_map(|ending| word.strip_suffix(ending)?.parse::<i8>().ok())
            .filter(|day| *day > 0)
    };
    let year = |word: &str| word.parse::<i16>().ok().filter(|year| (1900..2200).contains(year));
    let introduced =
        at > 0 && matches!(word(tokens, at - 1), "in" | "during" | "since" | "before" | "after" | "until" | "from");
    let of = usize::from(ahead(1) == "of");
    let (day, month, mut length) = match (day(ahead(0)), month_named(ahead(0))) {
        (Some(day), _) => (Some(day), month_named(ahead(1 + of))?, 2 + of),
        (_, Some(month)) if day(ahead(1)).is_some() => (day(ahead(1)), month, 2),
        (_, Some(month)) if year(ahead(1)).is_some() || (introduced && MONTHS.contains(&ahead(0))) => (None, month, 1),
        _ => {
            let year = year(ahead(0)).filter(|_| introduced)?;
            return Some((Period::days(Date::new(year, 1, 1).ok()?, Date::new(year, 12, 31).ok()?), 1));
        }
    };
    let comma = usize::from(ahead(length) == ",");
    let own_year = year(ahead(length + comma));
    length += own_year.map_or(0, |_| 1 + comma);
    // In "1 May to 3 June 2024" the year is said once, and "1 December to 3 January 2024" starts in the year before.
    let borrowed = || {
        let (at, year) = (length..length + 5).find_map(|count| Some((count, year(ahead(count))?)))?;
        Some(year - i16::from((length..at).find_map(|count| month_named(ahead(count))).is_some_and(|end| end < month)))
    };
    let year = own_year.or_else(borrowed).unwrap_or(today.year());
    let first = Date::new(year, month, day.unwrap_or(1)).ok()?;
    Some((Period::days(first, if day.is_some() { first } else { first.last_of_month() }), length))
}

/// "Yesterday", "last month", "the past 30 days" or "3 weeks ago".
fn counted(words: [&str; 3], today: Date) -> Option<(Period, usize)> {
    let unit = |word: &str| {
        ["hour", "day", "week", "month", "year"].into_iter().find(|unit| word.trim_end_matches('s') == *unit)
    };
    let count = |word: &str| amounts::number(word)?.as_i64().filter(|count| (1..10_000).contains(count));
    let shifted = |from: Date, count: i64, unit: &str| {
        let span = match unit {
            "hour" => Span::new().try_days((count + 23 * count.signum()) / 24),
            "day" => Span::new().try_days(count),
            "week" => Span::new().try_weeks(count),
            "month" => Span::new().try_months(count),
            _ => Span::new().try_years(count),
        };
        from.checked_add(span.ok()?).ok()
    };
    if let Some(offset) = ["yesterday", "today", "tomorrow"].iter().position(|day| *day == words[0]) {
        let day = shifted(today, offset as i64 - 1, "day")?;
        return Some((Period::relative(day, day), 1));
    }
    if let (Some(count), Some(unit), "ago") = (count(words[0]), unit(words[1]), words[2]) {
        let day = shifted(today, -count, unit)?;
        return Some((Period::relative(day, day), 3));
    }
    let direction = match words[0] {
        "last" | "past" | "previous" => -1,
        "this" => 0,
        "next" | "coming" => 1,
        _ => return None,
    };
    let rolling = match (count(words[1]), words[0]) {
        (Some(count), _) => Some((count, unit(words[2])?, 3)),
        (None, "past" | "coming") => Some((1, unit(words[1])?, 2)),
        _ => None,
    };
    if let Some((count, unit, length)) = rolling {
        let other = shifted(today, direction * count, unit)?;
        return Some((
            Period { length: Some((count, unit)), ..Period::relative(other.min(today), other.max(today)) },
            length,
        ));
    }
    let unit = unit(words[1]).filter(|unit| !matches!(*unit, "hour" | "day"))?;
    let start = match unit {
        "week" => today.checked_sub(i64::from(today.weekday().to_monday_zero_offset()).days()).ok()?,
        "month" => today.first_of_month(),
        _ => today.first_of_year(),
    };
    let first = shifted(start, direction, unit)?;
    Some((Period::relative(first, shifted(first, 1, unit)?.yesterday().ok()?), 2))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::question::tokens::split;

    #[test]
    fn periods_are_read_against_the_given_clock() {
        for (text, expected) in [
            ("in 2024", "During 2024-01-01 2024-12-31"),
            ("since March 15, 2024", "From 2024-03-15 2024-03-15"),
            ("until 1st of feb 2023", "Until 2023-02-01 2023-02-01"),
            ("from 1 May to 3 June 2022", "From 2022-05-01 2022-05-01"),
            ("from 1 December to 3 January 2024", "From 2023-12-01 2023-12-01"),
            ("for 2024-02", "During 2024-02-01 2024-02-29"),
            ("from last month", "During 2025-02-01 2025-02-28"),
            ("of this week", "During 2025-03-10 2025-03-16"),
            ("the past 30 days", "During 2025-02-10 2025-03-12"),
            ("before June 2024", "Until 2024-06-01 2024-06-01"),
        ] {
            let (period, _) = period_at(&split(text), 1, Date::constant(2025, 3, 12)).unwrap();
            assert_eq!(format!("{:?} {} {}", period.edge, period.first, period.last), expected, "{text}");
        }
    }

    #[test]
    fn what_is_not_surely_a_date_is_left_alone() {
        for text in ["on 01/02/2024", "you may ask", "issue 2024", "on 30 February 2024"] {
            assert_eq!(period_at(&split(text), 1, Date::constant(2025, 3, 12)), None, "{text}");
        }
    }
}
