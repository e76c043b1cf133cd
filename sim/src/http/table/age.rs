//! Durations as kubectl's users know them: coarser as they grow.

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const YEAR: i64 = 365 * DAY;

type Unit = (i64, char);

/// Below each bound: the unit, and the smaller one in which the rest is shown.
const SCALES: [(i64, Unit, Option<Unit>); 8] = [
    (2 * MINUTE, (1, 's'), None),
    (10 * MINUTE, (MINUTE, 'm'), Some((1, 's'))),
    (3 * HOUR, (MINUTE, 'm'), None),
    (8 * HOUR, (HOUR, 'h'), Some((MINUTE, 'm'))),
    (2 * DAY, (HOUR, 'h'), None),
    (8 * DAY, (DAY, 'd'), Some((HOUR, 'h'))),
    (2 * YEAR, (DAY, 'd'), None),
    (8 * YEAR, (YEAR, 'y'), Some((DAY, 'd'))),
];

pub fn spell(seconds: i64) -> String {
    // A second in the future is put down to the clocks.
    if seconds < -1 {
        return "<invalid>".into();
    }
    let seconds = seconds.max(0);
    let scale = SCALES.into_iter().find(|(bound, ..)| seconds < *bound);
    let ((size, letter), smaller) = scale.map_or(((YEAR, 'y'), None), |(_, unit, smaller)| (unit, smaller));
    let rest = smaller.map(|(part, letter)| (seconds % size / part, letter)).filter(|(count, _)| *count > 0);
    format!("{}{letter}{}", seconds / size, rest.map(|(count, letter)| format!("{count}{letter}")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scale_ends_where_kubernetes_ends_it() {
        let bounds = SCALES.map(|(bound, ..)| format!("{} {}", spell(bound - 1), spell(bound)));
        let expected = ["119s 2m", "9m59s 10m", "179m 3h", "7h59m 8h", "47h 2d", "7d23h 8d", "729d 2y", "7y364d 8y"];
        assert_eq!(bounds, expected);
        assert_eq!([-2, -1, 0].map(spell), ["<invalid>", "0s", "0s"]);
    }
}
