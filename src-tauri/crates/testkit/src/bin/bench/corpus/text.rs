//! Generates text whose word frequencies resemble those of real text. The same seed gives the same
//! text.

use fastrand::Rng;

const COMMON_WORDS: &str = "the to a and of in is for that it with this on test file error return \
    function value type should use add fix run build check new data config path request server \
    cache query 数据库 连接 テスト";
const VOCABULARY_SIZE: usize = 100_000;
/// How much filler code is generated in advance. Later texts are slices of it, which is much faster
/// than generating each text.
const POOL_BYTES: usize = 16 << 20;

pub(super) struct TextGenerator {
    pub rng: Rng,
    words: Vec<String>,
    prose: String,
    code: String,
}

impl TextGenerator {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut syllable = || {
            [
                b"bcdfghklmnprstvw"[rng.usize(..16)],
                b"aeiou"[rng.usize(..5)],
            ]
            .map(char::from)
        };
        let invented =
            (0..VOCABULARY_SIZE).map(|rank| (0..3 + rank % 2).flat_map(|_| syllable()).collect());
        let words = COMMON_WORDS
            .split_whitespace()
            .map(str::to_owned)
            .chain(invented)
            .collect();
        let mut generator = Self {
            rng,
            words,
            prose: String::new(),
            code: String::new(),
        };
        while generator.code.len() < POOL_BYTES {
            let [a, b, c, d, e, f] = [(); 6].map(|()| generator.word());
            generator.prose += &format!(
                "{a} {b} {c} {d} {e} {f}{}",
                [". ", ", ", " ", ".\n\n"][generator.rng.usize(..4)]
            );
            generator.code += &match generator.rng.usize(..3) {
                0 => format!("    let {a}_{b} = {c}.{d}(&{e})?;\n"),
                1 => format!("\tif ({a}Id === \"{b}\") {{ return {c}; }}\n"),
                _ => format!("src/{a}/{b}.rs:12: {c} {d} {f}\n"),
            };
        }
        generator
    }

    /// Returns a word. Its probability falls with its rank in the vocabulary, as in Zipf's law.
    pub(super) fn word(&mut self) -> String {
        self.words[(VOCABULARY_SIZE as f64).powf(self.rng.f64()) as usize - 1].clone()
    }

    /// Returns a size from a roughly log-normal distribution: most are near `median`, and a few are
    /// many times larger.
    pub(super) fn size(&mut self, median: usize) -> usize {
        let bell: f64 = (0..4).map(|_| self.rng.f64() - 0.5).sum();
        (median as f64 * (2.2 * bell).exp()) as usize + 1
    }

    pub(super) fn prose(&mut self, median: usize) -> String {
        let length = self.size(median);
        random_slice(&self.prose, &mut self.rng, length)
    }

    pub(super) fn code(&mut self, median: usize) -> String {
        let length = self.size(median);
        random_slice(&self.code, &mut self.rng, length)
    }

    /// Returns a UUID.
    pub(super) fn id(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.rng.u128(..).to_le_bytes())
            .into_uuid()
            .to_string()
    }
}

fn random_slice(pool: &str, rng: &mut Rng, length: usize) -> String {
    let start = pool.floor_char_boundary(rng.usize(..pool.len() - length));
    pool[start..pool.floor_char_boundary(start + length)].to_owned()
}
