// Reads one statement a line, as a JSON string. Answers each with a JSON list of its syntax errors.
"use strict";

const readline = require("readline");
const { CharStreams, CommonTokenStream, Token } = require("antlr4ts");
const { PredictionMode } = require("antlr4ts/atn/PredictionMode");
// The package's index would also load the grammars of three other databases.
const { PlSqlLexer } = require("antlr4ts-sql/dist/src/grammar-output/plsql/PlSqlLexer");
const { PlSqlParser } = require("antlr4ts-sql/dist/src/grammar-output/plsql/PlSqlParser");

/**
 * @param {string} statement without a semicolon, as Oracle takes it from a driver
 * @param {import("antlr4ts/atn/PredictionMode").PredictionMode} mode
 * @returns {string[]}
 */
function syntaxErrors(statement, mode) {
    /** @type {string[]} */
    const errors = [];
    // The grammar knows only upper case, and some of its rules include the semicolon.
    const lexer = new PlSqlLexer(CharStreams.fromString(`${statement.toUpperCase()};`));
    const tokens = new CommonTokenStream(lexer);
    const parser = new PlSqlParser(tokens);

    parser.interpreter.setPredictionMode(mode);
    for (const recognizer of [lexer, parser]) {
        recognizer.removeErrorListeners();
        recognizer.addErrorListener({
            syntaxError: (_recognizer, _symbol, _line, _column, message) => errors.push(message.slice(0, 100)),
        });
    }
    // A script's statements need no semicolon between them, so sql_script() could take one bad statement for two.
    parser.unit_statement();
    if (tokens.LA(1) === PlSqlLexer.SEMICOLON && tokens.LA(-1) !== PlSqlLexer.SEMICOLON) {
        tokens.consume();
    }
    if (tokens.LA(1) !== Token.EOF) {
        errors.push(`unexpected ${tokens.LT(1).text}`);
    }
    return errors;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const statement = JSON.parse(line);
    // SLL is much faster. It accepts only what is valid, but can also reject that.
    const isValid = syntaxErrors(statement, PredictionMode.SLL).length === 0;

    console.log(JSON.stringify(isValid ? [] : syntaxErrors(statement, PredictionMode.LL)));
});
