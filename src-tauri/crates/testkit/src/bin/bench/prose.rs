//! Made-up text, the same for the same seed, with word frequencies like those of real text.

use fastrand::Rng;

const COMMON: &str = "the to a and of in is for that it with this on test file error return function value type should \
                      use add fix run build check new data config path request server cache query 数据库 连接 テスト";
const VOCABULARY: usize = 100_000;
const POOL_BYTES: usize = 16 << 20;

pub(crate) struct Writer {
    pub dice: Rng,
    words: Vec<String>,
    prose: String,
    code: String,
}

impl Writer {
    pub(crate) fn new(seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let mut syllable = || {
            [
                b"bcdfghklmnprstvw"[dice.usize(..16)],
                b"aeiou"[dice.usize(..5)],
            ]
            .map(char::from)
        };
        let invented =
            (0..VOCABULARY).map(|rank| (0..3 + rank % 2).flat_map(|_| syllable()).collect());
        let words = COMMON
            .split_whitespace()
            .map(str::to_owned)
            .chain(invented)
            .collect();
        let mut writer = Self {
            dice,
            words,
            prose: String::new(),
            code: String::new(),
        };
        while writer.code.len() < POOL_BYTES {
            let [a, b, c, d, e, f] = [(); 6].map(|()| writer.word());
            writer.prose += &format!(
                "{a} {b} {c} {d} {e} {f}{}",
                [". ", ", ", " ", ".\n\n"][writer.dice.usize(..4)]
            );
            writer.code += &match writer.dice.usize(..3) {
                0 => format!("    let {a}_{b} = {c}.{d}(&{e})?;\n"),
                1 => format!("\tif ({a}Id === \"{b}\") {{ return {c}; }}\n"),
                _ => format!("src/{a}/{b}.rs:12: {c} {d} {f}\n"),
            };
        }
        writer
    }

    pub(crate) fn word(&mut self) -> String {
        self.words[(VOCABULARY as f64).powf(self.dice.f64()) as usize - 1].clone()
    }

    /// Most are near `usual`, and a few are many times that.
    pub(crate) fn size(&mut self, usual: usize) -> usize {
        let bell: f64 = (0..4).map(|_| self.dice.f64() - 0.5).sum();
        (usual as f64 * (2.2 * bell).exp()) as usize + 1
    }

    pub(crate) fn prose(&mut self, usual: usize) -> String {
        let length = self.size(usual);
        stretch(&self.prose, &mut self.dice, length)
    }

    pub(crate) fn code(&mut self, usual: usize) -> String {
        let length = self.size(usual);
        stretch(&self.code, &mut self.dice, length)
    }

    pub(crate) fn id(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.dice.u128(..).to_le_bytes())
            .into_uuid()
            .to_string()
    }
}

fn stretch(pool: &str, dice: &mut Rng, length: usize) -> String {
    let start = pool.floor_char_boundary(dice.usize(..pool.len() - length));
    pool[start..pool.floor_char_boundary(start + length)].to_owned()
}
