#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| attractor_fuzz::checks::stylesheet(text));
