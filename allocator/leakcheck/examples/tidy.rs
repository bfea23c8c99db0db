//! A scheduler that passes its leak check.
//!
//! Run it with `cargo run -p offerwheel-leakcheck --example tidy`.

mod scheduler;

use offerwheel_leakcheck::{Alloc, assert_no_leaks};

#[global_allocator]
static HEAP: Alloc = Alloc;

fn main() {
    assert_no_leaks(scheduler::Batch::<false>::default);
    println!("No leak was found.");
}

#[test]
fn it_passes() {
    main();
}
