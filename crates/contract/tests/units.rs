//! Unit conversion against published constants, and its algebraic properties.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schemarouter_contract::Units;

#[cfg(test)]
fn convert(quantity: &str, to: &str) -> Option<String> {
    let units = Units::default();
    units.quantity(quantity)?.value_in(&units.unit(to)).map(|number| number.to_string())
}

#[test]
fn exact_conversions_have_no_float_noise() {
    for (quantity, to, expected) in [
        ("1420 meV", "eV", "1.42"),
        ("1.1 eV", "meV", "1100"),
        ("26.85 °C", "K", "300"),
        ("273.16 K", "Cel", "0.01"),
        ("-40 °F", "degrees Celsius", "-40"),
        ("98.6 [degF]", "°C", "37"),
        ("5.3176 g/cm^3", "kg.m-3", "5317.6"),
        ("1 g cm⁻³", "kg/m3", "1000"),
        ("5.653 Å", "nm", "0.5653"),
        ("1 Ao^3", "angstrom^3", "1"),
        ("1 atm", "bar", "1.01325"),
        ("12.5 %", "1", "0.125"),
        ("1 mi", "kilometres", "1.609344"),
        ("1 [lb_av]", "g", "453.59237"),
        ("1 gal", "L", "3.785411784"),
        ("1 Ha", "Ry", "2"),
        ("1 W/m·K", "W/(m.K)", "1"),
        ("1 J/mol °C", "J mol-1 K-1", "1"),
        ("1 10*3/uL", "/nL", "1"),
        ("1 KiB", "bytes", "1024"),
        ("36 km per hour", "m/s", "10"),
    ] {
        assert_eq!(convert(quantity, to).as_deref(), Some(expected), "{quantity} in {to}");
    }
}

#[test]
fn measured_conversions_match_codata_and_nist() {
    for (quantity, to, published) in [
        ("1 hartree", "eV", 27.211386245981),
        ("1 rydberg", "eV", 13.605693122990),
        ("1 eV/atom", "kJ/mol", 96.48533212331),
        ("1 bohr", "Å", 0.529177210544),
        ("1 psi", "Pa", 6894.757293168),
        ("1 Torr", "Pa", 133.3223684211),
        ("1 hp", "W", 745.6998715823),
    ] {
        let found: f64 = convert(quantity, to).unwrap().parse().unwrap();
        assert!((found / published - 1.0).abs() < 1e-11, "{quantity} is {found} {to}");
    }
}

#[test]
fn other_dimensions_and_labels_do_not_convert() {
    let units = Units::default();
    for (from, to) in
        [("eV", "kJ/mol"), ("K", "eV"), ("USD", "EUR"), ("stars", "1"), ("Ha", "ha"), ("dB", "B"), ("B", "%")]
    {
        assert!(units.unit(from).conversion_to(&units.unit(to)).is_err(), "{from} to {to}");
    }
    assert!(units.unit("USD").conversion_to(&units.unit("USD")).unwrap().is_identity());
}

#[test]
fn a_defined_unit_converts_like_any_other() {
    let mut units = Units::default();
    units.define("sccm", "1 cm^3/min").unwrap();
    assert_eq!(units.quantity("60 sccm").unwrap().value_in(&units.unit("mL/s")), Some(1.into()));
    assert!(units.define("nothing", "0 m").is_err());
    assert!(units.define("odd", "3 wibbles").is_err());
}

const FAMILIES: [&[&str]; 4] = [
    &["eV", "meV", "J", "Ha", "Ry", "kcal", "kWh"],
    &["K", "°C", "°F", "mK"],
    &["Pa", "GPa", "bar", "atm", "psi", "Torr"],
    &["g/cm^3", "kg/m3", "lb/ft^3", "mg/L"],
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn conversions_round_trip(family in 0..4usize, from in 0..9usize, to in 0..9usize, thousandths in 1..10_000_000i64) {
        let family = FAMILIES[family];
        let (from, to, value) = (family[from % family.len()], family[to % family.len()], thousandths as f64 / 1000.0);
        let there = convert(&format!("{value} {from}"), to).unwrap();
        let back: f64 = convert(&format!("{there} {to}"), from).unwrap().parse().unwrap();
        prop_assert!((back - value).abs() <= 1e-9 * value.max(1.0), "{value} {from} came back as {back}");
    }

    #[test]
    fn any_text_is_a_unit_or_a_label_that_converts_to_itself(text in "[0-9a-zA-Z°Åµ²⁻^*/.(){}\\[\\] %+-]{0,16}") {
        let unit = Units::default().unit(&text);
        prop_assert!(unit.conversion_to(&unit).unwrap().is_identity());
    }
}
