//! Resource quantities, such as `500m` and `10Gi`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// The quantity in thousandths of its unit, rounded up. `None` if it is malformed or negative.
pub fn thousandths(quantity: &Quantity) -> Option<u128> {
    let text = quantity.0.strip_prefix('+').unwrap_or(&quantity.0);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = if fraction.is_empty() { whole.parse() } else { [whole, fraction].concat().parse() }.ok()?;
    let position = |names: &[&str]| names.iter().position(|name| *name == suffix).and_then(|at| i32::try_from(at).ok());
    let (twos, tens) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (at + 1), 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * (at - 3))
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    let tens = tens.checked_add(3)?.checked_sub(i32::try_from(fraction.len()).ok()?)?;
    let (scaled, power) = (digits.checked_mul(1 << twos)?, 10u128.checked_pow(tens.unsigned_abs())?);
    if tens >= 0 { scaled.checked_mul(power) } else { Some(scaled.div_ceil(power)) }
}

/// Rewrites each amount in the largest unit of its own family that leaves a whole number, as a real server does.
pub fn canonicalise(amounts: &mut Option<BTreeMap<String, Quantity>>) {
    amounts.take_if(|amounts| amounts.is_empty());
    for amount in amounts.iter_mut().flat_map(BTreeMap::values_mut).filter(|amount| !amount.0.contains(['e', 'E'])) {
        let Some(value) = thousandths(amount) else { continue };
        let is_binary = amount.0.ends_with('i') && value % 1000 == 0 && value >= 1_024_000;
        let (mut number, step, units): (_, _, &[&str]) = match value {
            0 => (0, 1, &[""]),
            _ if is_binary => (value / 1000, 1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]),
            _ => (value, 1000, &["m", "", "k", "M", "G", "T", "P", "E"]),
        };
        let mut unit = 0;
        while unit + 1 < units.len() && number % step == 0 {
            (number, unit) = (number / step, unit + 1);
        }
        amount.0 = format!("{number}{}", units[unit]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_as_kubernetes_reads_them() {
        let read = |text: &str| thousandths(&Quantity(text.into()));
        for (text, value) in
            [("500m", 500), ("2", 2000), ("0.1", 100), ("1.5Ki", 1_536_000), ("1e3", 1_000_000), ("1n", 1)]
        {
            assert_eq!(read(text), Some(value), "{text}");
        }
        for text in ["", "Gi", "1GB", "-1", "1.2.3", "1e999", "1e2147483647"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
