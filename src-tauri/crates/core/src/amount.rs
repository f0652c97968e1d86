//! Parses the amounts of money that users type, such as budgets and prices.

/// Why a text is not an amount in US dollars.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AmountError {
    /// The text has a comma that may separate thousands, as in "1,000".
    AmbiguousComma,
    NotANumber,
}

impl AmountError {
    /// Returns the message for the user. `expected` describes the amounts that are valid.
    pub fn message(self, expected: &'static str) -> &'static str {
        match self {
            Self::AmbiguousComma => {
                "the comma could mean thousands or decimals. Write an amount such as 1000 or 1.25"
            }
            Self::NotANumber => expected,
        }
    }
}

/// Parses an amount in US dollars, which may have a dollar sign and a decimal comma: "$3", "7,50".
pub fn parse_dollars(text: &str) -> Result<f64, AmountError> {
    let text = text.trim();
    let number = text.strip_prefix('$').or_else(|| text.strip_suffix('$'));
    let number = number.unwrap_or(text).trim();
    let with_decimal_point = match number.split_once(',') {
        Some((whole, fraction)) if fraction.len() <= 2 || whole == "0" => {
            format!("{whole}.{fraction}")
        }
        Some(_) if number.replace(',', "").parse::<f64>().is_ok() => {
            return Err(AmountError::AmbiguousComma);
        }
        _ => number.to_owned(),
    };
    match with_decimal_point.parse::<f64>() {
        Ok(usd) if usd.is_finite() => Ok(usd),
        _ => Err(AmountError::NotANumber),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_can_have_a_dollar_sign_or_a_decimal_comma() {
        assert_eq!(
            ["7.50", " $3 ", "7,50", "7,5 $", "$ 0,075", "1.875"].map(parse_dollars),
            [7.5, 3.0, 7.5, 7.5, 0.075, 1.875].map(Ok)
        );
    }

    #[test]
    fn a_comma_that_may_separate_thousands_is_never_guessed_at() {
        for text in ["1,000", "$3,125", "1,000.50", "1,000,000"] {
            assert_eq!(parse_dollars(text), Err(AmountError::AmbiguousComma));
        }
        for text in ["", "$", ",", "three", "1.000,50", "1 000", "nan", "a,bcd"] {
            assert_eq!(parse_dollars(text), Err(AmountError::NotANumber), "{text}");
        }
    }
}
