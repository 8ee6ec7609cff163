"""The literature that a methods paragraph may cite."""

from dataclasses import dataclass

_JASA = "Journal of the American Statistical Association"


@dataclass(frozen=True, order=True)
class Source:
    """``authors`` is written as "Stone M, Simon R"."""

    authors: str
    year: int
    title: str
    where: str
    doi: str = ""

    @property
    def citation(self) -> str:
        names = [author.rpartition(" ")[0] for author in self.authors.split(", ")]
        who = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
        return f"{who}, {self.year}"

    def __str__(self) -> str:
        doi = f" doi:{self.doi}" if self.doi else ""
        return f"{self.authors} ({self.year}). {self.title}. {self.where}.{doi}"


SOURCES = {
    "akaike": Source(
        "Akaike H",
        1974,
        "A new look at the statistical model identification",
        "IEEE Transactions on Automatic Control 19(6), 716–723",
        "10.1109/TAC.1974.1100705",
    ),
    "breiman": Source(
        "Breiman L, Friedman JH, Olshen RA, Stone CJ",
        1984,
        "Classification and Regression Trees",
        "Wadsworth",
    ),
    "efron": Source(
        "Efron B, Tibshirani R",
        1997,
        "Improvements on cross-validation: the .632+ bootstrap method",
        f"{_JASA} 92(438), 548–560",
        "10.1080/01621459.1997.10474007",
    ),
    "golub": Source(
        "Golub GH, Heath M, Wahba G",
        1979,
        "Generalized cross-validation as a method for choosing a good ridge parameter",
        "Technometrics 21(2), 215–223",
        "10.1080/00401706.1979.10489751",
    ),
    "hansen": Source(
        "Hansen PR, Lunde A, Nason JM",
        2011,
        "The model confidence set",
        "Econometrica 79(2), 453–497",
        "10.3982/ECTA5771",
    ),
    "holm": Source(
        "Holm S",
        1979,
        "A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics 6(2), 65–70",
    ),
    "hurvich": Source(
        "Hurvich CM, Tsai CL",
        1989,
        "Regression and time series model selection in small samples",
        "Biometrika 76(2), 297–307",
        "10.1093/biomet/76.2.297",
    ),
    "kuhn": Source(
        "Kuhn M",
        2014,
        "Futility analysis in the cross-validation of machine learning models",
        "arXiv:1405.6974",
    ),
    "lazarus": Source(
        "Lazarus E, Lewis DJ, Stock JH, Watson MW",
        2018,
        "HAR inference: recommendations for practice",
        "Journal of Business & Economic Statistics 36(4), 541–559",
        "10.1080/07350015.2018.1506926",
    ),
    "ledell": Source(
        "LeDell E, Petersen M, van der Laan M",
        2015,
        "Computationally efficient confidence intervals for cross-validated area under the ROC "
        "curve estimates",
        "Electronic Journal of Statistics 9(1), 1583–1607",
        "10.1214/15-EJS1035",
    ),
    "liang": Source(
        "Liang KY, Zeger SL",
        1986,
        "Longitudinal data analysis using generalized linear models",
        "Biometrika 73(1), 13–22",
        "10.1093/biomet/73.1.13",
    ),
    "nadeau": Source(
        "Nadeau C, Bengio Y",
        2003,
        "Inference for the generalization error",
        "Machine Learning 52(3), 239–281",
        "10.1023/A:1024068626366",
    ),
    "ojala": Source(
        "Ojala M, Garriga GC",
        2010,
        "Permutation tests for studying classifier performance",
        "Journal of Machine Learning Research 11, 1833–1863",
    ),
    "optimism": Source(
        "Efron B",
        1983,
        "Estimating the error rate of a prediction rule: improvement on cross-validation",
        f"{_JASA} 78(382), 316–331",
        "10.1080/01621459.1983.10477973",
    ),
    "schwarz": Source(
        "Schwarz G",
        1978,
        "Estimating the dimension of a model",
        "The Annals of Statistics 6(2), 461–464",
        "10.1214/aos/1176344136",
    ),
    "stone": Source(
        "Stone M",
        1974,
        "Cross-validatory choice and assessment of statistical predictions",
        "Journal of the Royal Statistical Society, Series B 36(2), 111–147",
        "10.1111/j.2517-6161.1974.tb00994.x",
    ),
    "tashman": Source(
        "Tashman LJ",
        2000,
        "Out-of-sample tests of forecasting accuracy: an analysis and review",
        "International Journal of Forecasting 16(4), 437–450",
        "10.1016/S0169-2070(00)00065-0",
    ),
    "tsamardinos": Source(
        "Tsamardinos I, Greasidou E, Borboudakis G",
        2018,
        "Bootstrapping the out-of-sample predictions for efficient and accurate cross-validation",
        "Machine Learning 107(12), 1895–1922",
        "10.1007/s10994-018-5714-4",
    ),
    "varma": Source(
        "Varma S, Simon R",
        2006,
        "Bias in error estimation when using cross-validation for model selection",
        "BMC Bioinformatics 7, 91",
        "10.1186/1471-2105-7-91",
    ),
    "wilson": Source(
        "Wilson EB",
        1927,
        "Probable inference, the law of succession, and statistical inference",
        f"{_JASA} 22(158), 209–212",
        "10.1080/01621459.1927.10502953",
    ),
}
