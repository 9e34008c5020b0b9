title: "Nested entities with spacy-shact"
description: >
  `all` trains on a sample of LitBank, and leaves a pipeline, an error report and two wheels.
  `adapter` rebuilds the two pretrained adapters, from the corpora in `--vars.folder`.
  The other workflows fit a preset to, and train it on, a public corpus in `--vars.folder`.
  All of them write to the same `corpus`, `training` and `metrics` folders.

vars:
  preset: "cpu"  # cpu, gpu, paper, shared or hitrans
  gpu: -1  # the id of a GPU, or -1 for the CPU
  steps: 500  # of `all`, which is cut short to take a few minutes
  folder: "set-this-with-vars.folder"
  name: "litbank"
  version: "0.1.0"

directories: ["corpus", "training", "metrics", "packages"]

workflows:
  all: [convert, train, evaluate, package, export]
  genia: [convert-genia, train-full, evaluate]
  conll2003: [convert-conll2003, train-full, evaluate]
  conll2000: [convert-conll2000, train-full, evaluate]
  germeval: [convert-germeval, train-german, evaluate]
  litbank: [convert-litbank, train-full, evaluate]
  chia: [convert-chia, train-full, evaluate]
  adapter: [adapter-corpus, adapter-small, adapter-base]

commands:
  - name: convert
    help: "Convert the LitBank sample"
    script:
      - "python -m spacy shact convert assets/litbank/train -o corpus/train.spacy"
      - "python -m spacy shact convert assets/litbank/dev -o corpus/dev.spacy"
      - "python -m spacy shact convert assets/litbank/test -o corpus/test.spacy"
    deps: ["assets/litbank"]
    outputs: &corpus ["corpus/train.spacy", "corpus/dev.spacy", "corpus/test.spacy"]

  - name: train
    help: "Train the preset for `steps` updates"
    script:
      - &init >-
        python -m spacy shact init ${vars.preset} -o corpus/config.cfg --force --gpu-id ${vars.gpu}
        --train corpus/train.spacy --dev corpus/dev.spacy
      - >-
        python -m spacy train corpus/config.cfg -o training --gpu-id ${vars.gpu}
        --training.max_steps ${vars.steps}
    deps: &training ["corpus/train.spacy", "corpus/dev.spacy"]
    outputs: ["training/model-best"]

  - name: evaluate
    help: "Score the test set, and write the error report"
    script:
      - >-
        python -m spacy shact evaluate training/model-best corpus/test.spacy --gpu-id ${vars.gpu}
        --json metrics/test.json --html metrics/report.html
    deps: ["training/model-best", "corpus/test.spacy"]
    outputs: ["metrics/test.json", "metrics/report.html"]

  - name: package
    help: "Build a wheel of the trained pipeline, which needs spacy-shact and can be fine-tuned"
    script:
      - >-
        python -m spacy package training/model-best packages --name ${vars.name}
        --version ${vars.version} --build none --force
      # Not `--build wheel`, which downloads its build tools.
      - "python -m build --wheel --no-isolation -o packages packages/en_${vars.name}-${vars.version}"
    deps: ["training/model-best"]
    outputs: ["packages/en_${vars.name}-${vars.version}-py3-none-any.whl"]

  - name: export
    help: "Build a wheel that runs without torch"
    script:
      - >-
        python -m spacy shact export training/model-best -o packages/exported --name ${vars.name}
        --version ${vars.version}
    deps: ["training/model-best"]
    outputs: ["packages/exported/en_${vars.name}-${vars.version}-py3-none-any.whl"]

  - name: train-full
    help: "Fit the preset to the corpus, and train it"
    script:
      - *init
      # A published split is kept as it is, even where dev repeats a text of train.
      - &train >-
        python -m spacy train corpus/config.cfg -o training --gpu-id ${vars.gpu}
        --corpora.train.held_out null
    deps: *training
    outputs: ["training/model-best"]

  - name: train-german
    help: "The same in German, on a multilingual encoder"
    script:
      - >-
        python -m spacy shact init ${vars.preset} -o corpus/config.cfg --force --gpu-id ${vars.gpu}
        --train corpus/train.spacy --dev corpus/dev.spacy --lang de
      - *train
    deps: *training
    outputs: ["training/model-best"]

  - name: convert-genia
    help: "From train.jsonl.gz, dev.jsonl.gz and test.jsonl.gz of the whole corpus, as in genia/full"
    script: ['python scripts/convert_corpus.py genia "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: convert-conll2003
    help: "From eng.train, eng.testa and eng.testb"
    script: ['python scripts/convert_corpus.py conll2003 "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: convert-conll2000
    help: "From train.txt and test.txt; a tenth of the first is the dev set"
    script: ['python scripts/convert_corpus.py conll2000 "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: convert-germeval
    help: "From germ.train.iob2, germ.dev.iob2 and germ.test.iob2"
    script: ['python scripts/convert_corpus.py germeval "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: convert-litbank
    help: "From the subfolder brat; of each ten books, the ninth is dev and the tenth is test"
    script: ['python scripts/convert_corpus.py litbank "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: convert-chia
    help: "From chia_without_scope.zip; of each ten trials, the ninth is dev and the tenth is test"
    script: ['python scripts/convert_corpus.py chia "${vars.folder}"']
    deps: ["${vars.folder}"]
    outputs: *corpus

  - name: adapter-corpus
    help: "Make the pretraining corpus, from the four files that the adapters' model card names"
    script: ['python -m pretraining corpus "${vars.folder}" corpus/pretraining.spacy']
    deps: ["${vars.folder}", "pretraining/corpus.py", "pretraining/excluded.txt"]
    outputs: &pretraining ["corpus/pretraining.spacy"]

  - name: adapter-small
    help: "Replace the package's adapter for all-MiniLM-L6-v2, in about 20 minutes of one core"
    script: ["python -m pretraining train small corpus/pretraining.spacy --gpu-id ${vars.gpu}"]
    deps: *pretraining
    outputs: ["src/spacy_shact/models/adapter/small.safetensors"]

  - name: adapter-base
    help: "Replace the package's adapter for roberta-base, in about 45 minutes of one core"
    script: ["python -m pretraining train base corpus/pretraining.spacy --gpu-id ${vars.gpu}"]
    deps: *pretraining
    outputs: ["src/spacy_shact/models/adapter/base.safetensors"]
