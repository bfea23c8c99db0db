//! Statistics and profiles, in a process whose allocator is jemalloc.
#![cfg(unix)]

use std::hint::black_box;
use std::io::Read;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use offerwheel_memory::ErrorKind;
use offerwheel_memory::heap::{self, MAX_PROFILE_DURATION, Profile, Sampling};

#[global_allocator]
static HEAP: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

// SAFETY: jemalloc declares this symbol as a pointer to a C string, which is what it holds.
#[expect(unsafe_code, reason = "jemalloc reads its options before `main`")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &[u8; 28] = b"prof:true,prof_active:false\0";

const MIB: usize = 1 << 20;

/// The heap and its profiler are shared by every test here.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn names_in(profile: &Profile) -> String {
    let mut pprof = Vec::new();
    flate2::read::GzDecoder::new(&*profile.to_pprof().unwrap())
        .read_to_end(&mut pprof)
        .unwrap();
    String::from_utf8_lossy(&pprof).into_owned()
}

#[inline(never)]
fn allocate_and_keep() -> Vec<u8> {
    black_box(vec![1; 64 * MIB])
}

#[inline(never)]
fn allocate_and_free() {
    black_box(vec![2_u8; 64 * MIB]);
}

#[test]
fn statistics_follow_the_heap_at_once() {
    let _turn = alone();
    let kept = allocate_and_keep();
    let with = heap::stats().unwrap();
    drop(kept);
    let without = heap::stats().unwrap();
    assert_eq!(
        (with.allocated - without.allocated + MIB as u64 / 2) / MIB as u64,
        64
    );
    assert!(with.allocated <= with.active && with.active <= with.resident);
    assert!(heap::report().unwrap().starts_with(r#"{"jemalloc":"#));
}

#[test]
fn a_profile_names_only_what_its_own_run_left_allocated() {
    let _turn = alone();
    heap::start_profile(Sampling::default()).unwrap();
    let _kept = allocate_and_keep();
    allocate_and_free();
    let first = names_in(&heap::stop_profile().unwrap());
    assert!(first.contains("allocate_and_keep"));
    assert!(!first.contains("allocate_and_free"));

    heap::start_profile(Sampling::default()).unwrap();
    assert!(!names_in(&heap::stop_profile().unwrap()).contains("allocate_and_keep"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_profile_lists_no_segment_without_samples() {
    let _turn = alone();
    heap::start_profile(Sampling::default()).unwrap();
    let _kept = allocate_and_keep();
    assert!(!names_in(&heap::stop_profile().unwrap()).contains("vdso"));
}

#[test]
fn a_coarse_run_does_not_blind_the_next() {
    let _turn = alone();
    heap::start_profile(Sampling::default().interval(1 << 40)).unwrap();
    allocate_and_free();
    heap::stop_profile().unwrap();

    heap::start_profile(Sampling::default().interval(64 << 10)).unwrap();
    let _kept = allocate_and_keep();
    assert!(names_in(&heap::stop_profile().unwrap()).contains("allocate_and_keep"));
}

#[test]
fn a_run_stops_by_itself() {
    let _turn = alone();
    let sampling = Sampling::default()
        .duration(Duration::from_millis(10))
        .interval(5000);
    let run = heap::start_profile(sampling).unwrap();
    while heap::profiler_state().unwrap().running.is_some() {
        thread::sleep(Duration::from_millis(5));
    }
    let profile = heap::profiler_state().unwrap().last.unwrap().unwrap();
    assert_eq!(profile.id(), run.id());
    assert!(profile.raw().starts_with(b"heap_v2/4096\n"));
}

#[test]
fn one_run_goes_at_a_time() {
    let _turn = alone();
    let run = heap::start_profile(Sampling::default()).unwrap();
    let second = heap::start_profile(Sampling::default());
    assert_eq!(second.unwrap_err().kind(), ErrorKind::AlreadyRunning);
    assert_eq!(heap::stop_profile().unwrap().id(), run.id());
    assert_eq!(
        heap::stop_profile().unwrap_err().kind(),
        ErrorKind::NotRunning
    );
}

#[test]
fn sampling_out_of_range_starts_nothing() {
    let _turn = alone();
    for sampling in [
        Sampling::default().duration(Duration::ZERO),
        Sampling::default().duration(MAX_PROFILE_DURATION + Duration::from_secs(1)),
        Sampling::default().duration(Duration::MAX),
        Sampling::default().interval(0),
    ] {
        assert_eq!(
            heap::start_profile(sampling).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
        assert_eq!(heap::profiler_state().unwrap().running, None);
    }
}
