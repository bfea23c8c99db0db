use std::collections::HashSet;

use super::super::constraints::parse_constraints;
use crate::text::fault::Fault;
use crate::text::number::Numbers;
use crate::text::resources::{parse_resources, read_amount};
use crate::text::role::role_of;
use crate::text::time::{Moments, read_duration};

#[test]
fn numbers_are_read_with_either_decimal_mark() {
    for text in [
        "1234.5",
        "1234,5",
        "1,234.5",
        "1.234,5",
        "1\u{a0}234,5",
        "1'234.5",
        "+1.2345e3",
    ] {
        assert_eq!(Numbers::default().read(text), Ok(1234.5), "{text}");
    }
    assert_eq!(Numbers::default().read("1.234.567"), Ok(1_234_567.0));
}

#[test]
fn what_is_not_a_plain_number_is_unusable() {
    for text in [
        "", ".", "NaN", "inf", "1e999", "-1", "--1", "1,2,3", "12 34", "0x10", "１２",
    ] {
        assert!(
            matches!(Numbers::default().read(text), Err(Fault::Unusable(_))),
            "{text}"
        );
    }
}

#[test]
fn three_digits_after_a_mark_are_decimals_only_if_the_file_bears_that_out() {
    let is_doubted = |texts: &[&str], point_is_usual| {
        let mut numbers = Numbers::default();
        for text in texts {
            numbers.read(text).unwrap();
        }
        numbers.doubt(point_is_usual).is_some()
    };
    assert!(!is_doubted(&["1.250"], true));
    assert!(!is_doubted(&["1.250", "0.125"], false));
    assert!(!is_doubted(&["1,250", "0,5"], false));
    assert!(is_doubted(&["1.250"], false));
    assert!(is_doubted(&["1,250"], true));
    assert!(is_doubted(&["1.250", "0,5"], true));
    assert!(is_doubted(&["1,250", "1,000,000"], true));
}

#[test]
fn durations_are_read_with_units_or_as_a_clock() {
    for text in [
        "5400",
        "5400s",
        "90 min",
        "90m",
        "1.5h",
        "1h30m",
        "1 hour 30 mins",
        "0.0625d",
        "1:30:00",
        "0-01:30:00",
    ] {
        assert_eq!(
            read_duration(text, &mut Numbers::default())
                .unwrap()
                .as_secs(),
            5400,
            "{text}"
        );
    }
    assert!(matches!(
        read_duration("1:30", &mut Numbers::default()),
        Err(Fault::Fatal(_))
    ));
    assert!(matches!(
        read_duration("1e300", &mut Numbers::default()),
        Err(Fault::Unusable(_))
    ));
}

#[test]
fn dates_are_read_unless_day_and_month_could_be_swapped() {
    let read = |text| {
        Moments::default()
            .read(text, &mut Numbers::default())
            .map(|it| it.as_secs())
    };
    for text in [
        "1706693400",
        "2024-01-31 09:30:00",
        "2024-01-31T09:30",
        "2024-01-31T09:30:00Z",
        "2024-01-31 09:30:00 UTC",
        "2024-01-31T10:30:00+01:00",
        "2024/01/31 09:30:00",
        "31.01.2024 09:30",
        "31 Jan 2024 09:30:00",
    ] {
        assert_eq!(read(text), Ok(1_706_693_400), "{text}");
    }
    assert_eq!(read("20240131"), Ok(20_240_131));
    for text in ["01/02/2024", "1/31/2024 09:30", "10/11/12"] {
        assert!(matches!(read(text), Err(Fault::Fatal(_))), "{text}");
    }
}

#[test]
fn memory_is_read_in_binary_units_and_cpus_in_thousandths() {
    let read = |name, text| read_amount(name, text, &mut Numbers::default());
    for text in ["16384", "16Gi", "16 GiB", "16384Mi", "0.015625Ti"] {
        assert_eq!(read("mem", text), Ok(16384.0), "{text}");
    }
    assert_eq!(read("cpus", "500m"), Ok(0.5));
    assert!(matches!(read("mem", "16GB"), Err(Fault::Fatal(_))));
    assert!(matches!(read("cpus", "16Gi"), Err(Fault::Unusable(_))));
    assert_eq!(
        parse_resources("mem: 1.5Gi; cpus:2").unwrap().to_string(),
        "cpus:2;mem:1536"
    );
    assert!(parse_resources("mem:1,024Mi").is_err());
}

#[test]
fn every_name_becomes_a_role_part_of_its_own() {
    let names = [
        "a b", "a_b", "a%20b", "a/b", "a\tb", "", "%none", ".", "..", "%2E", "*", "-x", "x", "a:b",
        "(a)", "\x1b[1m", "研究", "a\u{a0}b",
    ];
    let roles: HashSet<_> = names.iter().map(|&name| role_of([name]).unwrap()).collect();
    assert_eq!(roles.len(), names.len());
    assert!(roles.iter().all(|role| role.parent().is_none()));
    assert_eq!(
        role_of(["Data Science", "zoë-1"]).unwrap().as_str(),
        "Data%20Science/zoë-1"
    );
}

#[test]
fn constraints_need_every_test_and_any_of_its_values() {
    let constraints = parse_constraints("GPU Model = T4 | V100; zone != west|north").unwrap();
    let admits = |attributes: &str| constraints.admits(&attributes.parse().unwrap());
    assert!(admits("gpu_model:V100;zone:east") && admits("gpu_model:T4"));
    assert!(!admits("gpu_model:T4;zone:north") && !admits("gpu_model:T40") && !admits(""));
    for text in ["T4", "model=", "=T4", "model==T4", &"a=1|2;".repeat(40)] {
        assert!(parse_constraints(text).is_err(), "{text}");
    }
}
