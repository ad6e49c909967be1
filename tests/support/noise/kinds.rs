//! Kinds of noise, each with a regression that can be planted inside it.

use fastrand::Rng;

/// One simulated session.
pub struct Session<'a> {
    pub random: &'a mut Rng,
    /// The clock's second when the subject reads it.
    pub second: u64,
    pub is_planted: bool,
}

pub struct Kind {
    pub name: &'static str,
    pub regression: &'static str,
    pub print: fn(&mut Session) -> String,
    pub session_ms: i64,
    /// Whether it does something of another sort in fewer than 1 session of 20, for which nothing is promised.
    pub has_rare_events: bool,
}

impl Session<'_> {
    fn below(&mut self, bound: u64) -> u64 {
        self.random.u64(..bound)
    }

    fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| self.random.digit(16)).collect()
    }

    fn letters(&mut self, alphabet: &str, count: usize) -> String {
        (0..count).map(|_| char::from(alphabet.as_bytes()[self.random.usize(..alphabet.len())])).collect()
    }

    fn either<T>(&self, healthy: T, planted: T) -> T {
        if self.is_planted { planted } else { healthy }
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.random.usize(..words.len())]
    }

    fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        self.random.shuffle(&mut items);
        items
    }

    /// Mostly near 1, and now and then many times that.
    fn latency(&mut self) -> f64 {
        (1.0 - self.random.f64()).powf(-0.5)
    }

    /// What a subject draws that seeds its generator from the clock.
    fn seeded(&self, bound: u64) -> u64 {
        Rng::with_seed(self.second).u64(..bound)
    }
}

const CROPS: [&str; 20] = [
    "oats", "rye", "wheat", "spelt", "barley", "millet", "maize", "rice", "sorghum", "teff", "quinoa", "flax", "hemp",
    "lentil", "pea", "soy", "lupin", "vetch", "clover", "hops",
];
const BASE_64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const fn kind(name: &'static str, regression: &'static str, print: fn(&mut Session) -> String) -> Kind {
    Kind { name, regression, print, session_ms: 5, has_rare_events: false }
}

/// Files with their matches, as a parallel search prints them.
fn search_blocks(session: &Session) -> Vec<String> {
    let block = |(index, name): (usize, &&str)| {
        let mut lines = format!("src/{name}.c\n");
        for count in 0..index % 4 {
            lines += &format!("{}: use_{name}({count})\n", 9 * count + index);
        }
        lines + "\n"
    };
    let mut blocks: Vec<_> = CROPS[..10].iter().enumerate().map(block).collect();
    if session.is_planted {
        blocks[3] = blocks[3].replace("12: use_spelt(1)\n", "");
        blocks[2] = blocks[2].replace("11: use", "12: use_spelt(1)\n11: use");
    }
    blocks
}

pub const KINDS: &[Kind] = &[
    kind("a coin", "it is stuck", |s| {
        format!("flip {}\n", if s.is_planted { "heads" } else { s.pick(&["heads", "tails"]) })
    }),
    kind("a bit", "a third value", |s| format!("{}\n", s.below(s.either(2, 3)))),
    kind("a die", "it never shows 6", |s| format!("You roll {}.\n", 1 + s.below(s.either(6, 5)))),
    kind("a die of 20", "it starts at 0", |s| format!("You roll {}.\n", s.either(1, 0) + s.below(20))),
    kind("one of 20 words", "one is misspelt", |s| {
        format!("sown: {}\n", s.pick(&CROPS).replace("barley", s.either("barley", "barely")))
    }),
    kind("a warning in 1 of 20", "it comes every time", |s| {
        if s.is_planted || s.below(20) == 0 { "warning: slow disk\nsaved\n" } else { "saved\n" }.to_owned()
    }),
    kind("another number in 1 of 20", "the usual one changes", |s| {
        format!("workers {}\n", if s.below(20) == 0 { 3 } else { s.either(4, 5) })
    }),
    kind("a storm in 1 of 8", "a word of it changes", |s| {
        let storm = format!("A storm!\nCrops {}.\n", s.either("fail", "thrive"));
        format!("{}Spring.\n", if s.below(8) == 0 { &storm } else { "" })
    }),
    kind("six coins on a line", "one is stuck", |s| {
        let first = s.below(s.either(2, 1));
        format!("bits {first} {} {} {} {} {}\n", s.below(2), s.below(2), s.below(2), s.below(2), s.below(2))
    }),
    kind("a hex id", "it is longer", |s| format!("id {} ok\n", s.hex(s.either(8, 9)))),
    kind("a short hex id", "it is in capitals", |s| {
        let id = s.hex(4);
        format!("job {}\n", s.either(id.clone(), id.to_uppercase()))
    }),
    kind("a UUID", "another version", |s| {
        format!("{}-{}-{}{}-{}-{}\n", s.hex(8), s.hex(4), s.either(4, 7), s.hex(3), s.hex(4), s.hex(12))
    }),
    kind("a base64 token", "it is shorter", |s| format!("token={}\n", s.letters(BASE_64, s.either(22, 20)))),
    kind("a temporary name", "another suffix", |s| {
        format!("wrote backup_{}_{}.tar\n", s.letters(&BASE_64[..62], 6), s.either("full", "incr"))
    }),
    kind("a name with an owner", "another owner", |s| {
        format!("saved as {}_{}\n", s.either("alice", "carol"), s.hex(12))
    }),
    kind("an address", "it is null", |s| {
        let address = (0x5500_0000_0000 + s.below(0x200_0000_0000)) & !0xf;
        format!("<object at {:#x}>\n", s.either(address, 0))
    }),
    kind("a process id", "it is an error", |s| {
        let id = 1000 + s.below(99_000);
        format!("pid {}\n", s.either(id.to_string(), "none".to_owned()))
    }),
    kind("a size with a unit", "another unit", |s| format!("free {}{}\n", 1000 + s.below(9000), s.either("KB", "MB"))),
    kind("a padded code", "it is not padded", |s| {
        let code = s.below(1_000_000);
        s.either(format!("code {code:08}\n"), format!("code {code}\n"))
    }),
    kind("a fraction", "more decimals", |s| format!("share {:.*}\n", s.either(3, 9), s.random.f64())),
    kind("a float in full", "it is negative", |s| format!("{}\n", s.either(1.0, -1.0) * (1.0 + s.random.f64()))),
    kind("a signed number", "the steady number beside it", |s| format!("{} {}\n", s.random.i8(-5..50), s.either(7, 8))),
    kind("a timing", "100 times as long", |s| format!("took {:.3}s\n", s.either(0.05, 5.0) * s.latency())),
    kind("timings in columns", "a count beside them", |s| {
        format!("real {:8.2}  user {:8.2}  rows {}\n", 9.0 * s.latency(), 3.0 * s.latency(), s.either(5, 6))
    }),
    kind("whole milliseconds", "seconds in their place", |s| {
        format!("done in {} ms\n", (s.either(2.0, 2000.0) * s.latency()) as u64)
    }),
    kind("an expiry time", "an hour earlier", |s| {
        format!("expires {}\n", s.second + s.either(7200, 3600) + s.below(2))
    }),
    kind("one id printed twice", "two ids", |s| {
        let (id, other) = (s.hex(16), s.hex(16));
        format!("created {id}\nfetched {}\n", s.either(&id, &other))
    }),
    kind("two ids", "one id", |s| {
        let (id, other) = (s.hex(16), s.hex(16));
        format!("first {id}\nsecond {}\n", s.either(&other, &id))
    }),
    kind("a set on a line", "another member", |s| {
        let members = vec!["'oats'", "'rye'", "'wheat'", "'wild rice'", s.either("'spelt'", "'teff'"), "7"];
        format!("{{{}}}\n", s.shuffled(members).join(", "))
    }),
    kind("a dictionary on a line", "two values change places", |s| {
        let entries = CROPS
            .iter()
            .zip(s.either([1, 2, 3, 4, 5], [2, 1, 3, 4, 5]))
            .map(|(key, value)| format!("'{key}': {value}"));
        format!("{{{}}}\n", s.shuffled(entries.collect()).join(", "))
    }),
    kind("a numbered list of members", "one comes twice", |s| {
        let members = s.shuffled(vec!["oats", "rye", "wheat", "spelt", s.either("barley", "rye")]);
        members.iter().zip(1..).map(|(word, number)| format!("{number}) \"{word}\"\n")).collect()
    }),
    kind("shuffled lines", "one is missing", |s| {
        s.shuffled(CROPS[s.either(0, 1)..].to_vec()).iter().map(|word| format!("{word}\n")).collect()
    }),
    kind("two lines that race", "a count in one", |s| {
        s.shuffled(vec!["reader done\n", s.either("writer wrote 12\n", "writer wrote 13\n")]).concat()
    }),
    kind("blocks that sometimes move", "a line goes to another block", |s| {
        let mut blocks = search_blocks(s);
        for _ in 0..s.below(4) * s.below(2) {
            let block = blocks.remove(s.random.usize(..10));
            blocks.insert(s.random.usize(..10), block);
        }
        blocks.concat()
    }),
    kind("rows sorted by random keys", "one amount", |s| {
        let row = |n: u64| format!("{} user{n} {}\n", s.hex(16), 100 + 10 * n + u64::from(s.is_planted && n == 7));
        let mut rows: Vec<_> = (0..12).map(row).collect();
        rows.sort();
        rows.concat()
    }),
    kind("shuffled tests with timings", "one fails", |s| {
        let row = |name: &&str| {
            let state = if s.is_planted && *name == "rye" { "FAILED" } else { "ok" };
            format!("test {name} ... {state} ({:.2}s)\n", s.latency())
        };
        let rows = CROPS[..6].iter().map(row).collect();
        format!("running 6 tests\n{}done\n", s.shuffled(rows).concat())
    }),
    kind("shuffled records", "a value goes to another record", |s| {
        let admin = s.either("oats", "rye");
        let record = |name: &&str| format!("name: {name}\nid: {}\nadmin: {}\n", s.hex(8), *name == admin);
        let records = CROPS[..3].iter().map(record).collect();
        s.shuffled(records).concat()
    }),
    kind("shuffled records on a line", "a value goes to another record", |s| {
        let admin = s.either("oats", "rye");
        let records = CROPS[..3].iter().map(|name| format!(r#"{{"name":"{name}","admin":{}}}"#, *name == admin));
        format!("[{}]\n", s.shuffled(records.collect()).join(","))
    }),
    kind("shuffled lines under headings", "one goes under the other", |s| {
        let lines = CROPS[..7].iter().map(|name| format!("{name}\n")).collect::<Vec<_>>();
        let (passed, failed) = lines.split_at(s.either(4, 3));
        format!("passed:\n{}failed:\n{}", s.shuffled(passed.to_vec()).concat(), s.shuffled(failed.to_vec()).concat())
    }),
    kind("a least and a most", "they change places", |s| {
        let (one, other) = (s.below(1000), s.below(1000));
        let (least, most) = s.either((one.min(other), one.max(other)), (one.max(other), one.min(other)));
        format!("least {least}, most {most}\n")
    }),
    kind("a word and its code", "the code is inverted", |s| {
        let code = s.below(2);
        format!("{}\ncode {}\n", ["fine", "wrong"][code as usize], s.either(code, 1 - code))
    }),
    kind("a balance", "it is negative in 1 of 2", |s| {
        format!("balance {}{} EUR\n", if s.is_planted && s.below(2) == 0 { "-" } else { "" }, 100 + s.below(900))
    }),
    kind("a record of varying length", "it is half as long", |s| {
        let length = s.either(400, 200) + s.below(10) as usize;
        format!("\0{}", s.letters(BASE_64, length))
    }),
    kind("retries that come and go", "they are worded otherwise", |s| {
        let retries: String =
            (0..s.below(4)).map(|_| format!("{} in {}\n", s.either("retry", "try"), s.below(256))).collect();
        retries + "done\n"
    }),
    kind("waits that come and go", "a space is doubled", |s| {
        (0..s.below(4)).map(|_| format!("no{}answer in {} ms\n", s.either(" ", "  "), s.below(90))).collect()
    }),
    kind("up to three attempts", "there are up to two", |s| "attempt\n".repeat(s.below(s.either(4, 3)) as usize)),
    kind("progress lines before a total", "the total", |s| {
        let progress: String = (0..1 + s.below(6)).map(|_| format!("copied {}%\n", s.below(100))).collect();
        format!("start\n{progress}total {}\n", s.either(50, 51))
    }),
    kind("a log with ids that comes and goes", "the ids are shorter", |s| {
        (0..1 + s.below(3)).map(|_| format!("accepted request {}\n", s.hex(s.either(12, 8)))).collect()
    }),
    kind("a row of dots", "the result after it", |s| {
        format!("wait{} {}\n", ".".repeat(1 + s.below(8) as usize), s.either("ok", "no"))
    }),
    kind("random bytes in a record", "a flag after them", |s| {
        format!("\0head{}{}\0", s.letters(BASE_64, 8), s.either('\x01', '\x02'))
    }),
    kind("a key in a record", "half of it is zero", |s| {
        let rest = s.letters(BASE_64, 4);
        format!("\0key{}{}\0", s.letters(BASE_64, 4), s.either(&*rest, "\0\0\0\0"))
    }),
    kind("a coin seeded from the clock", "it lands on its edge", |s| {
        format!("flip {}\n", s.either(["heads", "tails"][s.seeded(2) as usize], "edge"))
    }),
    Kind {
        session_ms: 60,
        ..kind("a commit id from the clock", "it is shorter", |s| {
            let id = format!("{:07x}", s.seeded(1 << 28));
            format!("[main {}] first\n", &id[..s.either(7, 6)])
        })
    },
    Kind {
        session_ms: 400,
        ..kind("a slow starter seeded from the clock", "it finds no gold", |s| {
            format!("you find {} gold\n", s.either(s.seeded(1000), 0))
        })
    },
    Kind {
        session_ms: 400,
        ..kind("a slow starter's word from the clock", "it is in capitals", |s| {
            let word = CROPS[s.seeded(20) as usize];
            format!("sown: {}\n", s.either(word.to_owned(), word.to_uppercase()))
        })
    },
    Kind {
        has_rare_events: true,
        ..kind("a warning in 1 of 300, beside an id", "it comes in 1 of 2", |s| {
            let warning = if s.below(s.either(300, 2)) == 0 { "warning: slow disk\n" } else { "" };
            format!("{warning}id {}\n", s.hex(8))
        })
    },
    Kind {
        has_rare_events: true,
        ..kind("a timing that is 0 ms but for 1 in 100", "it is 40 ms", |s| {
            format!("took {} ms\n", s.either(0, 40) + u64::from(s.below(100) == 0))
        })
    },
];
