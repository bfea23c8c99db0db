//! Makes a doctest of each Rust sample in the README and the manual.

macro_rules! pages {
    ($($page:ident: $path:literal,)+) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $page {}
    )+};
}

pages! {
    readme: "README.md",
    embedding: "docs/embedding.md",
    memory: "docs/memory.md",
    resources: "docs/resources.md",
    service: "docs/service.md",
}
